import * as z from 'zod';

// Any attribute may be absent, null or an unevaluated expression. All of those are read as undefined.
const number = z.number().optional().catch(undefined);
const text = z.string().optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const anything = z.unknown().optional();

/** The attributes of a job that jobward reads. `condor_q` and `condor_history` are asked for only these. */
export const jobAd = z.object({
  ClusterId: z.int().nonnegative(),
  ProcId: z.int().nonnegative(),
  JobStatus: z.int(),
  LastJobStatus: number,
  JobBatchName: text,
  LeaveJobInQueue: flag,
  NumJobStarts: number,
  ExitCode: number,
  ExitBySignal: flag,
  ExitSignal: number,
  HoldReason: text,
  HoldReasonCode: number,
  HoldReasonSubCode: number,
  LastHoldReason: text,
  LastHoldReasonCode: number,
  LastHoldReasonSubCode: number,
  RemoveReason: text,
  VacateReason: text,
  VacateReasonCode: number,
  VacateReasonSubCode: number,
  EnteredCurrentStatus: number,
  RemoteHost: text,
  LastRemoteHost: text,
  Requirements: anything,
  RequestMemory: anything,
  RequestCpus: anything,
  RequestGPUs: anything,
  RequestDisk: anything,
  JobwardRequest: text,
  JobwardAvoid: text,
  JobwardWalltime: number,
  MemoryProvisioned: number,
  ResidentSetSize: number,
  ResidentSetSize_RAW: number,
  RemoteWallClockTime: number,
  RemoteUserCpu: number,
  RemoteSysCpu: number,
  JobCurrentStartDate: number,
  ServerTime: number,
});

export type JobAd = z.output<typeof jobAd>;

function normalized(name: string): string {
  return name.toLowerCase().replaceAll('_', '');
}

const spellings = new Map(Object.keys(jobAd.shape).map((name) => [normalized(name), name]));

/** An ad with its names spelt as in `jobAd`. They come in any case, and other tools write `hold_reason`. */
export function withKnownSpellings(ad: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(ad).map(([name, value]) => [spellings.get(normalized(name)) ?? name, value]),
  );
}

/** The values of `JobStatus`. */
export const status = { idle: 1, running: 2, removed: 3, completed: 4, held: 5 } as const;
