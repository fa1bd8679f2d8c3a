// The ways out of a process that raise no signal.
#pragma once

void exits_prepare(void);
