//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A program that uses an enum only for its values, so that DWARF has it and BTF does not.
 * It includes nothing, so that its DWARF is the same on every machine. */
#define SEC(name) __attribute__((section(name), used))
#define TC_ACT_SHOT 2

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum drop_reason { DROP_NEVER, DROP_ALWAYS };

struct {
	int (*type)[2]; /* an array */
	int (*max_entries)[2];
	unsigned int *key;
	unsigned long long *value;
} drops SEC(".maps");

static void *(*const lookup)(void *map, const void *key) = (void *)1;

SEC("tc")
int refuse(void *skb)
{
	unsigned int reason = DROP_ALWAYS;
	unsigned long long *count = lookup(&drops, &reason);

	if (count)
		++*count;
	return TC_ACT_SHOT;
}
