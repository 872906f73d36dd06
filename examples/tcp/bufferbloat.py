"""Bufferbloat: one TCP flow fills a long queue, and every packet then waits behind it.

Run it with sudo. It draws bufferbloat-100.png and bufferbloat-20.png into the current folder.
"""

import hoplab

MBIT_PER_S, DELAY_MS = 1.5, 10
FRAME_BITS = 8 * 1518


def main(seconds=30):
    print("queue   Mbit/s   longest round trip   in theory")
    with hoplab.Lab("dumbbell:1", rate=f"{MBIT_PER_S}mbit", delay=f"{DELAY_MS}ms") as lab:
        for queue in 20, 100:
            lab.shape("bottleneck", queue=queue)
            result = lab.iperf("h0", "h1", seconds=seconds, congestion="reno")
            longest = max(sample.rtt_ms for sample in result.flows[0].timeline)
            theory = 2 * DELAY_MS + queue * FRAME_BITS / MBIT_PER_S / 1000
            print(f"{queue:5} {result.mbit_per_s:8.2f} {longest:17.0f} ms {theory:8.0f} ms")
            result.plot(f"bufferbloat-{queue}.png")


if __name__ == "__main__":
    main()
