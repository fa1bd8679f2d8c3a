arch_assembly = files(arch / 'call_on_stack.S', arch / 'signal_entry.S')
