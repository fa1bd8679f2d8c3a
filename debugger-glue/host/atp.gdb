# Read by every gdb that atp-gdb starts.

# A held rank waits while atp_held is set. "frame apply -s" hides the error in a rank without ATP.
define atp-clear-held
    with language c -- set var *(int *)&atp_held = 0
end
define atp-unhold
    pipe frame apply 1 -q -s atp-clear-held | cat > /dev/null
end
define hook-continue
    atp-unhold
end
define hook-next
    atp-unhold
end
define hook-step
    atp-unhold
end
define hook-nexti
    atp-unhold
end
define hook-stepi
    atp-unhold
end
define hook-finish
    atp-unhold
end
define hook-until
    atp-unhold
end
define hook-advance
    atp-unhold
end
define hook-jump
    atp-unhold
end
define hook-signal
    atp-unhold
end

# gdb 13 may fail an assertion when a rank with threads dies under it. Its own core helps nobody.
maintenance set internal-error corefile no

define hook-quit
    set confirm off
end

# atp-gdb-host reads the Python frames, and writes commands that list them into the file that it left
# at descriptor 8. In a program without Python, the first line fails.
define atp-list-frames
    thread
    with language c -- frame apply 1000 -q -past-main printf "0x%lx 0x%lx\n", $pc, $sp
end
define atp-list-python-frames
    with language c -- set $atp_python = &_PyRuntime
    pipe atp-list-frames | "$ATP_GDB_HOST" list-python > /dev/fd/8
    source /dev/fd/8
end

# Lists the mappings and $arg0 frames, in the form that backtrace_parse reads.
define atp-stack
    with width unlimited -- info proc mappings
    with width unlimited -- with filename-display absolute -- with print address on -- backtrace \
        -no-filters -past-main -frame-arguments presence -frame-info location-and-address $arg0
    frame apply 1 -q -s atp-list-python-frames
end

# In a rank that runs Python, plain `bt` shows the mixed stack. `backtrace` stays gdb's own.
define atp-mix-bt
    define bt
        if $argc == 0
            pipe atp-stack 1000 | "$ATP_GDB_HOST" show-python
        end
        if $argc == 1
            backtrace $arg0
        end
        if $argc == 2
            backtrace $arg0 $arg1
        end
        if $argc > 2
            echo With that many arguments, use `backtrace`.\n
        end
    end
end

# gdb takes the SSE registers of every frame from the innermost, even across a signal, and would show
# wrong floating-point variables at a held fault. So the waiting thread, which has no use for them,
# is given those that the kernel saved: uc_mcontext.fpregs->_xmm in the signal frame $arg0.
define atp-load-register
    set $xmm$arg0.v2_int64[0] = $atp_saved[2 * $arg0]
    set $xmm$arg0.v2_int64[1] = $atp_saved[2 * $arg0 + 1]
end
define atp-load-registers
    select-frame $arg0
    set $atp_saved = (long long *)(*(char **)($sp + 224) + 160)
    select-frame 0
    set $atp_number = 0
    while $atp_number < 16
        eval "atp-load-register %d", $atp_number++
    end
end

# $arg0 tells whether the frame to be selected lies outside main. $arg1 is a signal frame, or 0.
define atp-prepare-frame
    if $arg0
        set backtrace past-main on
    end
    if $arg1
        pipe with language c -- atp-load-registers $arg1 | cat > /dev/null
    end
end

# The signals are those by which the relay stops a rank. Threads come and go under other numbers in
# every rank, which would make all answers differ. A rank that is left inside an interrupted call
# from gdb crashes when that returns.
define atp-prepare-for-prompt
    set confirm off
    set pagination off
    set width unlimited
    set print thread-events off
    set unwindonsignal on
    handle SIGURG SIGSTOP stop print nopass
end

# Attaches without a word on threads and libraries, or on the frame that the rank stopped in.
define atp-attach
    pipe attach $arg0 | cat > /dev/null
end

define atp-require-process
    if $_thread == 0
        quit 1
    end
end

# atp-gdb-host reads what gdb sees, and writes commands into the file that it left at descriptor 9.
define atp-select
    pipe with width unlimited -- info threads | "$ATP_GDB_HOST" choose-thread > /dev/fd/9
    source /dev/fd/9
    pipe atp-stack $arg0 | "$ATP_GDB_HOST" choose-frame > /dev/fd/9
    source /dev/fd/9
end
