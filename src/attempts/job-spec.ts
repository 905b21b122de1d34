import { posix } from 'node:path';
import type { JobEntry } from '../model/campaign.js';
import { MiB } from '../model/format.js';
import { indexOfKey } from '../model/job.js';
import type { Resources, Size } from '../model/resources.js';
import { expandPattern } from '../model/template.js';
import { resolveResources } from '../policy/resources.js';
import type { Definition } from '../store/definition.js';
import { attemptPath } from '../store/layout.js';

/** An attempt of a job, with all that it inherits from its campaign filled in. */
export interface AttemptSpec {
  id: string;
  index: number;
  key: string;
  directory: string;
  /** Where its command runs. */
  cwd: string;
  command: string;
  env: Record<string, string>;
  /** Bash patterns, which start at `cwd`; for `inputs`, at the campaign's. */
  outputs: string[];
  inputs: string[];
  /** What ends its stdout. */
  marker: string;
  size: Size;
  nodes: number;
}

export function resourcesOf({ site, settings }: Pick<Definition, 'site' | 'settings'>, entry?: JobEntry): Resources {
  return resolveResources(site.resources, { ...settings.resources, ...entry?.resources }, site.queues);
}

export function attemptSpec(
  campaign: { root: string; instance: string; definition: Definition },
  entry: JobEntry,
  { key, size, continues }: { key: string; size: Size; continues?: string },
): AttemptSpec {
  const { settings } = campaign.definition;
  const env = {
    JOBWARD_JOB: entry.id,
    JOBWARD_ATTEMPT: String(Number.parseInt(key.split('.')[1] ?? '', 10)),
    JOBWARD_WALLTIME_SECONDS: String(Math.ceil(size.walltimeSeconds)),
    JOBWARD_MEMORY_MB: size.memoryBytes ? String(Math.ceil(size.memoryBytes / MiB)) : '',
    JOBWARD_CPUS: String(size.cpus),
    JOBWARD_CWD: settings.cwd,
    ...settings.env,
    ...entry.env,
    ...entry.vars,
  };
  const expand = (patterns: string[]): string[] =>
    patterns.map((pattern) => posix.normalize(expandPattern(pattern, env)));
  return {
    id: entry.id,
    index: indexOfKey(key),
    key,
    directory: `${campaign.root}/${attemptPath(key)}`,
    cwd: settings.isolate ? `${campaign.root}/${attemptPath(continues ?? key)}/work` : settings.cwd,
    command: entry.command ?? settings.command ?? '',
    env,
    outputs: expand(entry.outputs ?? settings.outputs),
    inputs: expand(entry.inputs ?? settings.inputs),
    marker: `${campaign.instance}.${key}`,
    size,
    nodes: entry.resources?.nodes ?? settings.resources.nodes ?? campaign.definition.site.resources.nodes ?? 1,
  };
}

/** The attempt's `spec` file: `key=value` records that end in NUL, which no text can hold. */
export function specText(spec: AttemptSpec, { settings }: Definition): string {
  const { checkpoint, timeouts } = settings.rules;
  const { walltimeSeconds, memoryBytes } = spec.size;
  const fields = {
    marker: spec.marker,
    cwd: spec.cwd,
    fresh: settings.isolate ? 1 : undefined,
    setup: settings.setup,
    command: spec.command,
    expect: settings.verifyStdout,
    walltime: Math.ceil(walltimeSeconds),
    memory_kb: memoryBytes && Math.ceil(memoryBytes / 1024),
    nodes: spec.nodes,
    stalled: timeouts.stalledSeconds && Math.ceil(timeouts.stalledSeconds),
    warn_signal: checkpoint?.signal,
    warn_at:
      checkpoint &&
      Math.max(1, Math.floor(walltimeSeconds - Math.min(checkpoint.beforeSeconds, walltimeSeconds * 0.9))),
  };
  return [
    ...Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`)),
    ...Object.entries(spec.env).map(([name, value]) => `env=${name}=${value}`),
    ...spec.outputs.map((pattern) => `output=${pattern}`),
    'end=\0',
  ].join('\0');
}
