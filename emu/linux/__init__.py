"""What a lab uses of Linux: system calls, netlink, namespaces and packet sockets."""
