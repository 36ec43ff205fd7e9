"""Choosing the device and precision for this machine."""

import ctypes
import platform

import torch

from wenmai.errors import InputError
from wenmai.runtime.graph import available_cores
from wenmai.training.processes import join_processes

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def prepare_machine(device: str, threads: int | None) -> str:
    """Set PyTorch up for speed, join any other processes, and return "cuda" or "cpu"."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Leave out --device to train on the CPU.")
    chosen = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
    join_processes(chosen)
    torch.set_num_threads(threads or min(torch.get_num_threads(), available_cores()))
    if platform.libc_ver()[0] == "glibc":
        # glibc returns each step's tensors to the system, which then has to zero them again for the next.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
    return chosen


def has_bf16(device: str) -> bool:
    """Whether the hardware computes in it: emulated, it is slower than fp32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
