import { readFileSync } from 'node:fs';
import { quote } from '../model/shell.js';
import type { Scheduler } from '../schedulers/scheduler.js';
import { hashOf } from '../store/definition.js';
import { attemptPath, submissionPath } from '../store/layout.js';

/** Each job's Bash reads the wrapper a byte at a time, so comments and indentation are left out. */
function script(part: string): string {
  return readFileSync(new URL(`${part}.sh`, import.meta.url), 'utf8').replace(/^ *(#.*\n)?/gm, '');
}

/** `wrapper` ends by calling `jw_main`, which exits. So Bash parses the later parts only for a job that loads them. */
const firstParts = [
  'spec',
  'claim',
  'processes',
  'cgroup',
  'leftovers',
  'outputs',
  'checkpoint',
  'monitor',
  'command',
  'exit-record',
  'wrapper',
];
const laterParts = ['script', 'pack', 'bundled', 'runner', 'pilot'];

/** The wrapper's parts, joined. Its name holds its hash, so that an upgrade never changes the file under a running job. */
export const wrapper = { text: [...firstParts, ...laterParts].map(script).join(''), name: '' };
wrapper.name = `wrapper-${hashOf(wrapper.text).slice(0, 12)}.sh`;

export const launcherName = 'launch.sh';

export interface LauncherOptions {
  root: string;
  token: string;
  /** For each element of the job array, the keys of its attempts: one, or several for a pack. */
  elements: string[][];
  /** How many of a pack's attempts run at a time. */
  parallel: number;
  /** The CPUs of each scheduler job, on each node. */
  cpus: number;
  inJob: Scheduler['inJob'];
  /** The scheduler leaves time and memory to the wrapper. */
  enforce: boolean;
  /** There is no shared file system, so the wrapper is included in the launcher instead of sourced. */
  transfer: boolean;
  /** For a pilot, the variables that pilot.sh lists, without their prefix. None holds text of the user's. */
  pilot?: Record<string, string | number>;
}

/**
 * The launcher: the script that the scheduler runs, which sets the wrapper's variables and starts it. The only text of
 * the user's in it is the directory's name.
 */
export function launcherText({
  root,
  token,
  elements,
  parallel,
  cpus,
  inJob,
  enforce,
  transfer,
  pilot = {},
}: LauncherOptions): string {
  return [
    // Schedulers pass the user's environment on. `-p` keeps its functions, options and BASH_ENV out of the wrapper.
    '#!/bin/bash -p',
    'unset "${!jw_@}"',
    'export -n SHELLOPTS BASHOPTS',
    `jw_campaign=${quote(root)}`,
    `jw_token=${token}`,
    `jw_id="${inJob.id}"`,
    `jw_element="${inJob.element}"`,
    `jw_parallel=${parallel} jw_enforce=${Number(enforce)} jw_time_signal=${inJob.timeSignal ?? ''}`,
    `jw_cpus=${cpus} jw_end_time="${inJob.endTime ?? ''}" jw_node_count="${inJob.nodes ?? ''}"`,
    `jw_is_preempted() { ${inJob.isPreempted ?? 'false'}; }`,
    ...Object.entries(pilot).map(([name, value]) => `jw_pilot_${name}=${value}`),
    `jw_elements=(\n${elements.map((keys) => quote(keys.map(attemptPath).join(' '))).join('\n')}\n)`,
    ...(transfer
      ? ['jw_transfer=1 jw_environment=', wrapper.text]
      : [
          `jw_transfer='' jw_environment=$jw_campaign/${submissionPath(token)}/environment`,
          `. "$jw_campaign/${wrapper.name}"`,
          // Reached only if the wrapper's file is missing or damaged.
          'echo "jobward: the command was not started: its wrapper is missing or damaged" >&2; exit 1\n',
        ]),
  ].join('\n');
}
