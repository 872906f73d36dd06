"""Small labs on the kernel and bpf datapaths. The ordinary suite leaves this folder out."""

import pytest

import hoplab
from tests.lab.conftest import runtime_folder  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def kernel_datapath():
    if hoplab.doctor(quick=True).datapath != "kernel":
        pytest.exit("this kernel has no openvswitch module: use `scripts/test --kernel`", 3)


@pytest.fixture(scope="module", params=["kernel", "bpf"])
def datapath(request):
    return request.param
