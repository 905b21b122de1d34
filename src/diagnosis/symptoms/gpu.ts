// GPUs and their drivers.
import { wordingsFrom as from } from '../../schedulers/wordings.js';
import { beforeProgram, code, elsewhere, gpuRequest } from '../advice/wording.js';
import { bytesIn } from '../units.js';
import type { Symptom } from './symptom.js';

const cuda = "manual: CUDA's error codes, with their texts in public logs";
const torch = "recording: public logs of PyTorch's CUDA errors";
const nvml = "source: NVML's nvml.h";

/** The figures in PyTorch's message, which may be wrapped over lines. */
function allocatorFigures(text: string): Partial<Record<'wanted' | 'total' | 'unused' | 'held', string>> {
  const message = text
    .slice(Math.max(0, text.lastIndexOf('Tried to allocate')))
    .slice(0, 600)
    .replace(/\s+/g, ' ');
  const size = String.raw`([\d.]{1,12} [KMGT]iB)`;
  const find = (pattern: string): string | undefined => new RegExp(pattern).exec(message)?.slice(1).find(Boolean);
  return {
    wanted: find(`Tried to allocate ${size}`),
    total: find(`total capaci?ty of ${size}|${size} total capacity`),
    unused: find(`${size} is reserved by PyTorch but unallocated`),
    held: find(`${size} (?:is allocated by PyTorch|reserved in total)`),
  };
}

export const gpuSymptoms: readonly Symptom[] = [
  {
    name: 'gpu-memory',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(torch, /\b(?:CUDA|HIP|GPU)\b.{0,40}\bout of memory|cuda\w{0,20}\.OutOfMemoryError/i),
      ...from(cuda, /cudaErrorMemoryAllocation|(?:CUDA_ERROR|hipError)_?OUT_?OF_?MEMORY/i),
      ...from(
        'recording: public logs of TensorFlow and its libraries',
        /CU(?:BLAS|DNN)_STATUS_ALLOC_FAILED|OOM when allocating tensor|RESOURCE_EXHAUSTED: Out of memory/,
      ),
      ...from('recording: public logs of Kokkos', /\b(?:Cuda|HIP) memory space failed to allocate/),
    ],
    inNcclWarning: true,
    advice: (_, { text }) => {
      const { wanted, total, unused, held } = allocatorFigures(text);
      const [wantedBytes = 0, totalBytes = 0, unusedBytes = 0, heldBytes] = [wanted, total, unused, held].map(bytesIn);
      const isShared = heldBytes !== undefined && heldBytes + unusedBytes + wantedBytes < totalBytes * 0.6;
      return [
        `The GPU's memory ran out${wanted && total ? `: it wanted ${wanted} more on a card of ${total}` : ''}. More memory for the job will not help.`,
        isShared
          ? `PyTorch held only ${held} of it, so other processes probably have the rest: ${code('nvidia-smi')} in the job lists them. Give each process a GPU of its own.`
          : `Use a smaller batch or input, or a GPU with more memory. ${code('nvidia-smi')} in the job shows whether another process shares the card.`,
        wantedBytes > 0 &&
          unusedBytes > Math.max(wantedBytes, totalBytes / 20) &&
          `${unused} was reserved but unused, so try ${code('export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True')} first.`,
      ];
    },
  },
  {
    name: 'gpu-hardware',
    cause: 'node-failure',
    role: 'fault',
    wordings: [
      ...from(
        cuda,
        /uncorrectable (?:ECC|NVLink) error|CUDA_ERROR_(?:ECC|NVLINK)_UNCORRECTABLE|cudaError(?:ECC|Nvlink)Uncorrectable/,
      ),
      ...from(nvml, /has fallen off the bus|GPU is lost|GPU requires (?:a )?reset/),
    ],
    inNcclWarning: true,
    advice: (_, facts) => [
      `The GPU has a hardware fault. Run the job again unchanged ${elsewhere(facts)}, and send the site this message: the card will fail other jobs until it is reset.`,
    ],
  },
  {
    name: 'gpu-busy',
    cause: 'node-failure',
    role: 'fault',
    wordings: from(
      cuda,
      /device(?:s|\(s\))? (?:is\/are|are|is) busy or unavailable|cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE/,
    ),
    inNcclWarning: true,
    advice: (_, facts) => [
      `The GPU would not take the process. Either the card is faulty or held by a leftover process, or it admits one process at a time and several of yours chose it.`,
      `Run ${code('nvidia-smi')} ${beforeProgram(facts)}. If it lists a process or an error, run the job ${elsewhere(facts)} and tell the site. If it shows the mode "E. Process", give each of your processes its own GPU.`,
    ],
  },
  {
    name: 'gpu-driver-broken',
    cause: 'node-failure',
    role: 'fault',
    wordings: [
      ...from(nvml, /Driver\/library version mismatch/i),
      ...from(cuda, /system not yet initialized|cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY/),
      ...from(torch, /CUDA unknown error|CUDA driver initialization failed/),
    ],
    advice: (_, facts) => [
      `The GPU driver could not be started, which is most often the node's fault. Run the job ${elsewhere(facts)}, and tell the site.`,
      `If ${code('nvidia-smi')} works there and every node fails alike, look for a copy of libcuda or libnvidia-ml in your container or on LD_LIBRARY_PATH that hides the node's own.`,
    ],
  },
  {
    name: 'gpu-driver-old',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(
        cuda,
        /CUDA driver version is insufficient|cudaErrorInsufficientDriver|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|PTX was compiled with an unsupported toolchain/,
      ),
      ...from(torch, /NVIDIA driver on your system is too old(?: \(found version (?<version>\d{4,5})\))?/),
    ],
    advice: ({ version }) => [
      `The program was built for a newer CUDA than the node's driver supports. ${
        version
          ? `Install a build for CUDA ${Math.floor(Number(version) / 1000)}.${Math.floor((Number(version) % 1000) / 10)} or older.`
          : `${code('nvidia-smi')} in a job shows the newest CUDA that it supports: use a build or module for that version or an older one.`
      }`,
      !version && `If nvidia-smi fails too, the job has no GPU, or its container was started without ${code('--nv')}.`,
    ],
  },
  {
    name: 'gpu-absent',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(cuda, /no CUDA-capable device is detected|cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE/),
      ...from('recording: public logs of OpenMM', /No compatible CUDA device is available/),
      ...from(torch, /Found no NVIDIA driver|No (?:CUDA|HIP) GPUs are available/),
      ...from('source: glibc 2.36 ld.so', /lib(?:cuda|nvidia-ml)\.so(?:\.1)?: cannot open shared object file/),
    ],
    advice: (_, facts) => [
      `The program saw no GPU. Check that the job asks for one${gpuRequest(facts)} in a queue that has them, that it does not set CUDA_VISIBLE_DEVICES itself, and that a container is started with ${code('--nv')} (Apptainer) or ${code('--gpus all')} (Docker).`,
      `If the job has a GPU and ${code('nvidia-smi -L')} in it still lists none, the node is at fault: run it ${elsewhere(facts)}.`,
    ],
  },
  {
    name: 'gpu-build-without-cuda',
    cause: 'application-error',
    role: 'fault',
    wordings: from(torch, /Torch not compiled with CUDA enabled/),
    advice: () => [
      `This PyTorch is a build for CPUs only. Install a CUDA build in the job's environment; ${code("python -c 'import torch; print(torch.version.cuda)'")} must print a version.`,
    ],
  },
  {
    name: 'gpu-architecture',
    cause: 'application-error',
    role: 'fault',
    wordings: from(
      cuda,
      /no kernel image is available|cudaErrorNoKernelImageForDevice|CUDA_ERROR_NO_BINARY_FOR_GPU|invalid device function/,
    ),
    advice: () => [
      `The program has no code for this model of GPU. ${code('nvidia-smi --query-gpu=name,compute_cap --format=csv')} in a job shows the model's compute capability: install or compile a build for it, or ask for a model that the build supports.`,
    ],
  },
  {
    name: 'gpu-number',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(cuda, /invalid device ordinal/),
      ...from('source: NCCL src/init.cc', /Duplicate GPU detected|Multiple Ranks are using the same GPU/),
    ],
    inNcclWarning: true,
    advice: () => [
      `The processes and the GPUs do not match. Start no more processes on a node than the job has GPUs there, and have each choose the GPU of its local rank, counting from 0. ${code('nvidia-smi -L')} under the same launcher shows what each process sees.`,
    ],
  },
  {
    name: 'gpu-kernel-fault',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(
        cuda,
        /an illegal memory access was encountered|device-side assert triggered|unspecified launch failure|CUDA_ERROR_ILLEGAL_ADDRESS/,
      ),
      ...from("recording: public logs of ROCm's runtime", /Memory access fault by GPU node-/),
    ],
    advice: ({ line }, facts) => [
      `Code on the GPU crashed, most often on an index out of range. Run it with ${code(/\bHIP\b|GPU node-/.test(line) ? 'AMD_SERIALIZE_KERNEL=3' : 'CUDA_LAUNCH_BLOCKING=1')}, so that the trace points at the call that failed.`,
      !line.includes('assert') && `If the same input passes ${elsewhere(facts)}, the card is faulty.`,
    ],
  },
];
