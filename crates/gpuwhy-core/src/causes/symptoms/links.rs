//! What keeps the processes of one job from reaching each other. Source of the variables: NCCL's user guide.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::logs::setting;
use crate::packages::torch;
use crate::report::CauseId::*;

const MORE_SHARED_MEMORY: Advice = Say(
    "In a container, which has only 64 MB of shared memory, start it with `--shm-size=16g` or `--ipc=host` (`shm_size` in \
     Compose, an `emptyDir` of `medium: Memory` on `/dev/shm` in Kubernetes)",
);
const HOST_NETWORK: Advice = Say(
    "On several machines, set `NCCL_SOCKET_IFNAME` on each to the interface that joins them, as `ip addr` names it, and \
     start containers with `--network=host`",
);
const NO_P2P: Advice = Set("Have NCCL do without direct copies between GPUs", "NCCL_P2P_DISABLE", "1");
const NO_INFINIBAND: Advice = Set("Have NCCL do without InfiniBand", "NCCL_IB_DISABLE", "1");
const DEBUG: Advice = Set("Have NCCL say what fails, and explain that output", "NCCL_DEBUG", "INFO");

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[GpuLinkFailed], "NCCL cannot attach to its shared memory",
        &["Error while attaching to shared memory segment"])
        .fix(&[Set("Have it use plain shared memory, which needs no support for NUMA", "NCCL_CUMEM_HOST_ENABLE", "0")])
        .or(&[MORE_SHARED_MEMORY]),
    row(&[GpuLinkFailed], "the processes of the job have too little shared memory",
        &["Error while creating shared memory segment", "failed to extend /dev/shm/nccl", "insufficient shared memory (shm)",
          "Call to posix_fallocate failed", "workers are out of shared memory", "Signal 7 (SIGBUS) received", "failed (exitcode: -7)"])
        .fix(&[MORE_SHARED_MEMORY]).or(&[Set("Have NCCL do without it", "NCCL_SHM_DISABLE", "1")]),
    row(&[GpuLinkFailed], "these GPUs cannot copy to each other directly",
        &["peer access is not supported between these two devices", "doesn't support faster communication broadband via P2P",
          "peer mapping resources exhausted", "transport/p2p.cc:~NCCL WARN", "cudaError{PeerAccessUnsupported|TooManyPeers}",
          "CUDA_ERROR_{PEER_ACCESS_UNSUPPORTED|TOO_MANY_PEERS}"])
        .codes(&[217, 711]).fix(&[NO_P2P, NO_INFINIBAND]).or(&[Say("Start vLLM or SGLang with `--disable-custom-all-reduce` too")]),
    row(&[GpuLinkFailed], "NCCL cannot use InfiniBand",
        &["Call to ibv_~failed", "NET/IB : Got completion~with error"])
        .fix(&[Say("Lift the limit on locked memory: `ulimit -l unlimited`, or `--ulimit memlock=-1` for a container")])
        .or(&[NO_INFINIBAND]),
    row(&[GpuLinkFailed], "NCCL cannot reach another process over the network",
        &["socketStartConnect: Connect to", "socketPollConnect", "Bootstrap : no socket interface found", "Call to connect returned"])
        .fix(&[HOST_NETWORK]).or(&[Set("On one machine, keep it to the loopback", "NCCL_SOCKET_IFNAME", "lo")]),
    row(&[GpuLinkFailed], "NCCL cannot set up NVLink's multicast",
        &["transport/nvls.cc:~NCCL WARN", "Failed to bind NVLink SHARP"])
        .fix(&[Set("Have it do without", "NCCL_NVLS_ENABLE", "0")]),
    row(&[GpuLinkFailed], "a system call of NCCL's fails, mostly for lack of shared memory or of a network",
        &["ncclSystemError", "NCCL~unhandled system error", "unhandled system error~NCCL", "ncclRemoteError", "NCCL error {2|6}$",
          "remote process exited or there was a network error"])
        .vague().fix(&[MORE_SHARED_MEMORY, HOST_NETWORK]).or(&[NO_P2P, NO_INFINIBAND, DEBUG]),
    row(&[GpuLinkFailed], "a process has had a bus error, which in a container or a job on several GPUs mostly means too little shared memory",
        &["Bus error$"])
        .vague().when(|log| log.any(&[setting::CONTAINER, setting::RANKS]).is_some()).fix(&[MORE_SHARED_MEMORY]),
    row(&[GpuLinkFailed, OutOfMemory, DriverTooOld], "NCCL cannot set up its connections, and the text does not show why",
        &["ncclUnhandledCudaError", "unhandled cuda error", "ncclInternalError", "NCCL error in:", "NCCL error {1|3}$", "NCCL error: internal error",
          "please report this issue to the NCCL developers"])
        .vague().fix(&[NO_P2P, MORE_SHARED_MEMORY, HOST_NETWORK]).or(&[DEBUG]),
    row(&[GpuLinkFailed], "this NCCL fails to map the machine's devices",
        &["Attribute ~ of node ~ not found", "Could not find real path of /sys/class/pci_bus"])
        .fix(&[Say("Install a newer PyTorch, which brings a newer NCCL, from the index that yours came from")])
        .or(&[Set("Keep NCCL off the network adapters that it fails on", "NCCL_IB_DISABLE", "1"), HOST_NETWORK]),
    row(&[GpuLinkFailed], "Lightning was started without `srun`, and the text does not show its processes meeting",
        &["srun command is available on your system but is not used…MEMBER: 1/{2|3|4|5|6|7|8|16}$"])
        .by("torch").warning().when(|log| !log.has(torch::RANKS_HAVE_MET))
        .fix(&[Say("If it hangs there, start it with `srun python ...`, and give `--ntasks-per-node` the number of GPUs on a node")]),
    row(&[GpuLinkFailed], "the GPUs wait for each other in vain",
        &["Watchdog caught collective operation timeout"])
        .vague().when(|log| !log.has(setting::INTERRUPTED))
        .fix(&[NO_P2P, Say("If it happens only well into the job, one rank is late or skips a collective call: give \
                            `init_process_group` a longer `timeout`, and all ranks the same number of batches")]),
];
