// NCCL, Gloo and PyTorch's distributed start-up.
import { formatDuration } from '../../model/format.js';
import { wordingsFrom as from } from '../../schedulers/wordings.js';
import { beforeProgram, code, elsewhere } from '../advice/wording.js';
import type { Symptom } from './symptom.js';

const c10d = "source: PyTorch's c10d";
const debug = code('NCCL_DEBUG=INFO');

export const collectiveSymptoms: readonly Symptom[] = [
  {
    name: 'collective-timeout',
    cause: 'hung',
    role: 'aftermath',
    wordings: [
      ...from(c10d, /Watchdog caught collective operation timeout(?:.{0,200}? ran for (?<ms>\d{1,12}) milli)?/),
      ...from("source: Gloo's unbound_buffer.cc", /Timed out waiting (?<ms>\d{1,12})ms for (?:recv|send) operation/),
      ...from(
        "recording: public logs of PyTorch's watchdog",
        /watchdog got stuck for \d|dump signal due to a collective timeout|Some NCCL operations have failed or timed out/,
      ),
    ],
    advice: ({ ms }) => [
      `The ranks waited${ms ? ` ${formatDuration(Math.max(1, Math.floor(Number(ms) / 1000)))}` : ''} for one that never joined a collective operation. More walltime will not help. Read the output of the rank that reported no timeout: it died, took another branch, or was still busy.`,
      `If it was only slow, as when one rank saves or evaluates, raise ${code('timeout')} in ${code('init_process_group')}. If the very first operation hangs, suspect the links between GPUs: run with ${debug}, and try ${code('NCCL_P2P_DISABLE=1')} or ${code('NCCL_SOCKET_IFNAME')}.`,
    ],
  },
  {
    name: 'rendezvous',
    cause: 'application-error',
    role: 'crash',
    wordings: from(
      c10d,
      /client socket has timed out after \w{1,20} while trying to connect to \((?<address>[\w.:-]{1,80}), \d/,
      /\bconnect\(\) timed out\. Original timeout was \d/,
      /waiting for clients\. (?<joined>\d{1,6})\/(?<all>\d{1,6}) clients joined|Rendezvous(?:Timeout|Connection)Error/,
    ),
    advice: ({ address, joined, all }) => [
      `The processes never found each other${joined ? `: ${joined} of ${all} joined` : address ? `: nothing answered at ${address}` : ''}. Check that the launcher runs once on every node, that the number of processes is what each was told, and that MASTER_ADDR or ${code('--rdzv-endpoint')} names the job's first node, not localhost.`,
      `If those are right, read the first node's output: its process may have died before it listened.`,
    ],
  },
  {
    name: 'port-in-use',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(c10d, /server socket has failed to (?:listen|bind).{0,200}(?:EADDRINUSE|ddress already in use)/),
      ...from('source: glibc 2.36 strerror', /(?:Error|Exception)\b.{0,120}Address already in use/),
    ],
    advice: () => [
      `The port that the program listens on was taken, by another job on the node or by a second copy in this one. Give each job a port of its own, as with torchrun's ${code('--master-port')} (or ${code('--standalone')} on one node), and start the launcher only once on each node.`,
    ],
  },
  {
    name: 'shared-memory',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from('source: NCCL src/os/linux.cc', /failed to extend \/dev\/shm|Error while creating shared memory segment/),
      ...from(
        'source: PyTorch torch/csrc/DataLoader.cpp',
        /insufficient shared memory \(shm\)|DataLoader worker .{0,30}killed by signal: Bus error/,
      ),
    ],
    inNcclWarning: true,
    advice: () => [
      `Shared memory ran out. ${code('df -h /dev/shm')} in the job shows its size. If that is small, as in Docker, raise it with ${code('--shm-size=8g')}. Otherwise ask for more memory, which it counts against, or use fewer data-loader workers.`,
    ],
  },
  {
    name: 'locked-memory',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from("manual: NCCL's troubleshooting guide", /Call to ibv_(?:reg_mr|create_qp|create_cq)\w{0,10} failed/),
      ...from('source: UCX src/uct/ib/base/ib_log.c', /Please set max locked memory/),
    ],
    inNcclWarning: true,
    advice: (_, facts) => [
      `InfiniBand could not pin memory, most often because of the limit on locked memory. Run ${code('ulimit -l')} ${beforeProgram(facts)}: it should say unlimited. If ${code('ulimit -l unlimited')} is refused there, only the site can raise it; in Docker, add ${code('--ulimit memlock=-1')}.`,
    ],
  },
  {
    name: 'network-interface',
    cause: 'application-error',
    role: 'fault',
    wordings: from('source: NCCL src/bootstrap.cc', /no socket interface found/),
    inNcclWarning: true,
    advice: () => [
      `NCCL found no network interface to use. ${code('ip -br addr')} in a job lists the node's: set NCCL_SOCKET_IFNAME to one that is up, or unset it.`,
    ],
  },
  {
    name: 'fabric',
    cause: 'node-failure',
    role: 'aftermath',
    wordings: [
      ...from(
        'source: NCCL src/transport/net_ib/p2p.cc',
        /NET\/IB ?: Got completion (?:from peer|with error)|IBV_WC_RETRY_EXC_ERR/,
      ),
      ...from('source: UCX src/uct/ib/mlx5/ib_mlx5_log.c', /Transport retry count exceeded/),
      ...from("source: MPICH's OFI module", /OFI poll failed/),
    ],
    inNcclWarning: true,
    advice: () => [
      `A peer stopped answering over the cluster's network. Either a link or node failed, or the process there had already died: look for an earlier error in that rank's output.`,
      `If there is none, run the job again unchanged, and give the site this message.`,
    ],
  },
  {
    name: 'nccl-error',
    cause: 'application-error',
    role: 'ending',
    wordings: from(
      'source: NCCL src/init.cc',
      /nccl(?:System|Internal|UnhandledCuda|Remote)Error|ncclInvalid(?:Usage|Argument)|remote process exited or there was a network error/,
      /NCCL.{0,200}\b(?:unhandled (?:cuda|system) error|internal error|invalid (?:usage|argument))/,
    ),
    advice: ({ line }, facts) => [
      /Remote|remote process/.test(line)
        ? `Another rank died or could not be reached, so this is not the first error. Read the other ranks' output for that.`
        : `NCCL gives only the class of its error here. Run again with ${debug}, and read the first "NCCL WARN" line, which names the fault.`,
      `If the same job passes ${elsewhere(facts)}, tell the site.`,
    ],
  },
];
