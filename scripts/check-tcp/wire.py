"""Joins two TUN devices with a delay, and drops the packets that it is told to.

It is Python because Node has no ioctl. Its one line of input is JSON: "pids" of the client and the server, in whose
network namespaces it makes a device "wire"; "delayMs"; and "drops", which for a client's port lists the packets to
lose from each side, counted from 0. It ends when its input does.
"""

import collections
import ctypes
import fcntl
import json
import os
import select
import struct
import sys
import time

CLONE_NEWNET = 0x40000000
TUNSETIFF = 0x400454CA
IFF_TUN_WITHOUT_PREFIX = 0x1001
TCP = 6


def open_device(pid):
    with open(f"/proc/{pid}/ns/net") as namespace:
        if ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            sys.exit("cannot enter a network namespace")
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"wire", IFF_TUN_WITHOUT_PREFIX))
    return device


def client_port(packet, side):
    return struct.unpack_from("!HH", packet, 4 * (packet[0] & 15))[side]


def main():
    plan = json.loads(sys.stdin.readline())
    devices = [open_device(pid) for pid in plan["pids"]]
    print("{}", flush=True)
    counts = collections.Counter()
    on_the_way = collections.deque()
    while True:
        wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
        ready, _, _ = select.select([sys.stdin, *devices], [], [], wait)
        if sys.stdin in ready:
            return
        for device in ready:
            side, packet = devices.index(device), os.read(device, 65536)
            if packet[0] >> 4 != 4 or packet[9] != TCP:
                continue
            port = client_port(packet, side)
            if counts[port, side] not in plan["drops"].get(str(port), [[], []])[side]:
                on_the_way.append((time.monotonic() + plan["delayMs"] / 1000, devices[1 - side], packet))
            counts[port, side] += 1
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _, device, packet = on_the_way.popleft()
            os.write(device, packet)


main()
