"""What callers ask of a running lab: faults, status, rules, ping, iperf and captures."""
