//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* builtin:callcounter has a program of each tracing type, which only counts. */

#include "../counts.h"

#define COUNTER(type, section, counter) \
	SEC(section)                    \
	int count_##type(void *ctx)     \
	{                               \
		count(counter);         \
		return 0;               \
	}

COUNTER(tracepoint, "tracepoint", 0)
COUNTER(kprobe, "kprobe", 1)
COUNTER(kretprobe, "kretprobe", 2)
COUNTER(uprobe, "uprobe", 3)
COUNTER(uretprobe, "uretprobe", 4)
COUNTER(fentry, "fentry/security_task_getsid", 5)
COUNTER(fexit, "fexit/security_task_getsid", 6)
