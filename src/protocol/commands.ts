import type { OnChange, Source } from '../model/campaign.js';
import type { Declaration } from '../model/declaration.js';
import type { Problem } from '../model/errors.js';
import type { JobRecord, Summary } from '../model/records.js';
import type { Limits, Resources } from '../model/resources.js';
import type { Target } from '../model/script.js';
import type { ClusterSettings } from '../model/site.js';
import type { Ends, KnownEnds } from './ends.js';

/** What a person or a program asks of a campaign. It comes from outside, so `jobwardOpen` validates it. */
export type CampaignCommand = (
  | ({ kind: 'run'; source?: Source } & RunRequest)
  | ({ kind: 'add' } & AddRequest)
  | { kind: 'close' }
  | { kind: 'pause' }
  | { kind: 'resume' }
  | { kind: 'cancel'; jobs?: string[] }
  | { kind: 'recheck'; jobs?: string[] }
  | { kind: 'retry'; jobs?: string[]; walltime?: string; memory?: string }
  | { kind: 'redo'; jobs: string[] }
) & {
  /** The workflow with whose end the campaign is to be cancelled from now on, or null for none. */
  caller?: Caller | null;
};

export const commandKinds: readonly CampaignCommand['kind'][] = [
  'run',
  'add',
  'close',
  'pause',
  'resume',
  'cancel',
  'recheck',
  'retry',
  'redo',
];

/** A workflow's execution, through all its continue-as-news, retries and resets. */
export interface Caller {
  workflowId: string;
  firstRunId: string;
}

export interface AddRequest {
  /** Lists of jobs. Each is taken or refused as a whole. */
  groups: unknown[][];
  changed?: OnChange;
  /** The sender has opened the campaign and not closed it. If it is closed, the sender has been reset since. */
  reopen?: boolean;
}

/** The indexes of a group's jobs, or why it was refused. */
export type AddedGroup = { indexes: number[] } | { problems: Problem[] };

export interface RunRequest {
  campaign: unknown;
  /** The pages of a list that was too long to travel in `campaign`. */
  uploads?: string[];
  /** Start only this many jobs. */
  first?: number;
  /** Wait for more jobs until `close`. Without a list, the campaign then starts with none. */
  open?: boolean;
}

/** Whether a `run` would give a job an attempt, and why or why not. */
export interface Forecast {
  runs: boolean;
  why: string;
}

export interface Preview {
  forecasts: Forecast[];
  /** For each job, in the order given, its position in `forecasts`. */
  jobs: number[];
  /** How many jobs would run that the campaign keeps from an earlier list, and that are missing from this one. */
  unlistedToRun?: number;
  warnings: string[];
  /** How `sizing: auto` would change the first requests, going by earlier campaigns: a sentence for each change. */
  sizing?: string[];
  /** Where the jobs would run, and what completes their requests there. An older worker does not say. */
  cluster?: { name: string; resources: Partial<Resources>; queues: Record<string, Limits>; target?: Target };
}

export interface CommandReceipt {
  /** How many jobs a `retry`, `recheck` or `redo` reopened. */
  reopened: number;
  warnings: string[];
  /** What a `run` does with the jobs that a change touches. */
  notes?: string[];
  /** The jobs that a `cancel` named. */
  indexes?: number[];
  /** What an `add` did with each group, and how many jobs the campaign now has. */
  added?: { groups: AddedGroup[]; count: number };
}

export interface Logs {
  attempt: number;
  directory: string;
  /** The end of each stream, absent if there is no such file. `cut` says that there is more before it. */
  stdout?: { text: string; cut: boolean };
  stderr?: { text: string; cut: boolean };
  /** If it was asked for `from` some point, where to go on from. */
  next?: LogOffsets;
}

/** In bytes. A negative offset stands for the start of the last 128 KiB. */
export interface LogOffsets {
  stdout: number;
  stderr: number;
}

/** What a line of `jobward status --jobs` shows. */
export interface JobLine extends Pick<JobRecord, 'id' | 'state' | 'cause' | 'note'> {
  attempts: Partial<Pick<JobRecord['attempts'][number], 'schedulerId' | 'host' | 'evidence'>>[];
}

/** A row of `jobward results`. `note` says why a succeeded job has no result, or how that is out of date. */
export type JobResult = Pick<JobRecord, 'id' | 'step' | 'state' | 'vars' | 'result' | 'note'>;

/** What one part of a `clean` has folded away, and the page to go on from if there is more. */
export interface Cleaned {
  attempts: number;
  files: number;
  next?: number;
}

export interface Forgotten {
  name: string;
  /** Directories of the campaign's that stay, since they hold jobs' outputs. */
  outputsIn: string[];
}

/** What `jobward doctor` has found out about a cluster. */
export interface Examination {
  cluster: string;
  scheduler: string;
  version?: string;
  ssh?: string;
  directory: string;
  survey?: { accounting: boolean; maxArraySize: number; queues: Record<string, Limits> };
  /** The cluster's `options` as they are set, and those that the site's rules call for. */
  options?: { set: ClusterSettings['options']; needed: ClusterSettings['options'] };
  failures: { scheduler?: string; directory?: string; rules?: string };
}

/** What a client can ask a worker about the cluster's files, and the answer to each. */
export interface Questions {
  latest: [{ name?: undefined }, string];
  /** The campaigns that have names, and the calls that have not ended, the one that changed last first. */
  list: [{ name?: undefined }, { name: string; changedAt?: string }[]];
  ends: [{ name: string; known: KnownEnds }, Ends];
  cluster: [{ cluster?: string }, Examination];
  /** With `estimate`, it has `secondsLeft` where there are grounds for that. */
  summary: [{ name: string; estimate?: boolean }, Summary];
  exists: [{ name: string }, boolean];
  source: [{ name: string }, Source];
  declaration: [{ name: string }, Declaration | Uint8Array];
  /** An older worker answers null if there is no campaign of this name yet. */
  preview: [{ name: string } & RunRequest, Preview | Uint8Array | null];
  /** A page of records from `from`, only of `states` if given. */
  jobs: [{ name: string; from: number; states?: JobRecord['state'][] }, { jobs: JobRecord[]; next?: number }];
  /** The same with less in each record, which is quicker. Older workers lack it. */
  lines: [{ name: string; from: number; states?: JobRecord['state'][] }, { jobs: JobLine[]; next?: number }];
  /** These two change files, but no job. They are safe to repeat, and need no workflow of the campaign's. */
  clean: [{ name: string; from: number }, Cleaned];
  forget: [{ name: string }, Forgotten];
  results: [{ name: string; from: number }, { jobs: JobResult[]; next?: number }];
  job: [{ name: string; id: string }, JobRecord];
  logs: [{ name: string; id: string; attempt?: number; bytes?: number; from?: LogOffsets }, Logs];
}

export type Question<Kind extends keyof Questions = keyof Questions> = {
  [K in Kind]: { kind: K } & Questions[K][0];
}[Kind];
export type Answer<Kind extends keyof Questions> = Questions[Kind][1];
export type Ask = <Kind extends keyof Questions>(question: Question<Kind> & { kind: Kind }) => Promise<Answer<Kind>>;

export interface Upload {
  cluster?: string;
  jobs: unknown[];
  /** The campaign that is being started with it, and the length of its whole list. */
  of?: { name: string; jobs: number };
}

/** The version of all that workflows are started with, pass to each other and carry through continue-as-new. */
export const stateVersion = 1;

export const campaignWorkflowType = 'jobwardCampaign';
export const commandUpdateName = 'jobwardCommand';
export const statusQueryName = 'jobwardStatus';
/** The type of the failure that carries an `InputError`, with its problems as details. */
export const inputFailureType = 'InputError';

/** The type of the failure with which a worker that is closing gives an activity up, for another to take. Nothing is wrong. */
export const handBackFailureType = 'HandedBack';

export function campaignWorkflowId(name: string): string {
  return `jobward/${name}`;
}

export function laneWorkflowId(campaignId: string, lane: number): string {
  return `${campaignId}/lane/${lane}`;
}

/** A quarter of Temporal's limit, and below the size that it warns of. */
export const maxPayloadBytes = 500_000;

/** The search attributes that a campaign keeps up to date, if its namespace has them, with their types. */
export const searchAttributeTypes = {
  JobwardState: 'KEYWORD',
  JobwardCluster: 'KEYWORD',
  JobwardFailed: 'INT',
  JobwardCauses: 'KEYWORD_LIST',
} as const;
export type SearchAttributeName = keyof typeof searchAttributeTypes;
