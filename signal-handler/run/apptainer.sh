# shellcheck shell=sh
# Sourced by Apptainer inside the container, just before it runs the command. A library that needs
# a newer glibc than the image's would keep the command from starting, so it is tried first.
if atp_exports=$(ATP_ENABLED=0 LD_PRELOAD=/.atp/libatp.so.0 /.atp/atp/atp-apptainer --inside 2> /dev/null); then
    eval "$atp_exports"
    export ATP_ENABLED=1 ATP_COMMAND_PID=$$
    export LD_PRELOAD="/.atp/libatp.so.0${LD_PRELOAD:+:$LD_PRELOAD}"
elif [ -n "${ATP_SPEAKS:-}" ]; then
    echo "ATP: cannot get into the container: its C library is not glibc, or is older than ATP's." \
        "Build ATP in the image, and run atp-run inside it." >&2
fi
unset atp_exports ATP_PACKED_SETTINGS ATP_SPEAKS
