"""The eBPF back end: a program in the kernel forwards, and one agent speaks OpenFlow."""
