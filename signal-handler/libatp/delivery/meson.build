libatp_delivery = files(
  'altstack.c',
  'fault_mask.c',
  'handler.c',
  'pending_fault.c',
  'sigaction_wrap.c',
  'signal_frame.c',
)
