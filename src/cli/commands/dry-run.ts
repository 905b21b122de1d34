import { resourcesOf } from '../../attempts/job-spec.js';
import { resolveCampaign, type ResolvedCampaign } from '../../input/campaign.js';
import { type Settings, settingsOf } from '../../model/campaign.js';
import { formatBytes, formatDuration, plural } from '../../model/format.js';
import type { Resources } from '../../model/resources.js';
import type { Script } from '../../model/script.js';
import type { Forecast, Preview } from '../../protocol/commands.js';
import { exitStatus } from '../output/exit-status.js';
import { print, toJson, warn } from '../output/terminal.js';
import type { Context } from '../session/context.js';
import { forecast } from './forecast.js';

interface Heading {
  name: string;
  cluster?: string;
  cwd: string;
  count: number;
  /** How many of the jobs would get an attempt. */
  toRun: number;
  unlistedToRun?: number;
  maxQueued?: number;
  sizing?: string[];
}

interface PlannedJob extends Forecast {
  id: string;
  step?: string;
  command?: string;
  env: Record<string, string>;
  outputs: string[];
  resources: Resources;
}

/** With steps, this many of each step are shown instead. */
const jobsShown = 10;
const jobsShownOfStep = 3;
const chunkLength = 2 ** 16;
const firstRun: Forecast = { runs: true, why: 'it is new' };

/** Shows which jobs would run, how and why. It changes no campaign and asks no scheduler to do anything. */
export async function dryRun(
  context: Context,
  name: string,
  written: ResolvedCampaign,
  { json, first }: { json?: boolean; first?: number },
): Promise<number> {
  const preview = await forecast(context, { name, campaign: written, first });
  for (const warning of new Set([...written.warnings, ...preview.warnings])) warn(warning);
  const { name: cluster = written.input.cluster, target } = preview.cluster ?? {};
  // What a script asks for depends on the scheduler, which with the user's own Temporal only the worker knows.
  const campaign = target ? await resolveCampaign(written.input, async () => target) : written;
  const { settings, stepJobs } = campaign;
  const count = stepJobs?.count ?? campaign.count;
  const toRun = count - preview.jobs.filter((at) => !preview.forecasts[at]?.runs).length;
  const heading = {
    name,
    cluster,
    cwd: settings.cwd,
    count,
    toRun,
    unlistedToRun: preview.unlistedToRun,
    maxQueued: settings.rules.maxQueued,
    sizing: preview.sizing,
  };
  const jobs = plannedJobs(campaign, preview);
  await (json ? printAll(heading, jobs) : printFirst(heading, jobs, preview, settings));
  return exitStatus.done;
}

function* plannedJobs(campaign: ResolvedCampaign, preview: Preview): Generator<PlannedJob> {
  const site = { resources: {}, queues: {}, maxArraySize: 1, ...preview.cluster };
  const usual = new Map<string | undefined, Resources>();
  let position = 0;
  for (const entry of campaign.stepJobs?.entries() ?? campaign.jobs) {
    const settings = settingsOf(campaign.settings, entry.step);
    const { id, step, command = settings.command, outputs = settings.outputs, env, vars, resources: own } = entry;
    const resources = (own ? undefined : usual.get(step)) ?? resourcesOf({ site, settings: campaign.settings }, entry);
    if (!own) usual.set(step, resources);
    const forecast = preview.forecasts[preview.jobs[position++] ?? -1] ?? firstRun;
    yield { id, step, command, env: { ...settings.env, ...env, ...vars }, outputs, resources, ...forecast };
  }
}

/** One JSON object, written in pieces: a million jobs may not fit in a string. */
async function printAll(heading: Heading, jobs: Iterable<PlannedJob>): Promise<void> {
  let chunk = `${toJson(heading).slice(0, -1)},"jobs":[`;
  let written = 0;
  for (const job of jobs) {
    if (chunk.length >= chunkLength) {
      await print(chunk);
      chunk = '';
    }
    chunk += toJson(job) + (++written < heading.count ? ',' : '');
  }
  await print(`${chunk}]}`);
}

async function printFirst(
  { name, cluster, cwd, count, toRun, unlistedToRun, maxQueued, sizing }: Heading,
  jobs: Iterable<PlannedJob>,
  preview: Preview,
  campaign: Settings,
): Promise<void> {
  await print(`${name}: ${plural(count, 'job')}${cluster ? ` on ${cluster}` : ''}, in ${cwd}. Nothing was submitted.`);
  if (maxQueued) await print(`At most ${plural(maxQueued, 'job')} would be in the scheduler at once.`);
  for (const { name: step, settings } of campaign.steps ?? [{ name: undefined, settings: campaign }])
    if (settings.script) await print(`The script${step ? ` of ${step}` : ''} ${renderScript(settings.script)}.`);
  if (sizing) await print(['With sizing: auto, the requests below would start changed:', ...sizing].join('\n  '));
  for (const line of renderReasons(preview)) await print(line);
  if (unlistedToRun)
    await print(`It would run ${plural(unlistedToRun, 'job')} of the earlier list, missing from this one.`);
  const ofList = unlistedToRun ? ' of this list' : '';
  if (preview.jobs.length > 0)
    await print(toRun > 0 ? `It would run ${plural(toRun, 'job')}${ofList}:` : `It would run no job${ofList}.`);
  const seen = new Map<string | undefined, number>();
  let shown = 0;
  for (const job of jobs) {
    if (!job.runs) continue;
    const earlier = seen.get(job.step) ?? 0;
    seen.set(job.step, earlier + 1);
    if (job.step === undefined && earlier === jobsShown) break;
    if (job.step !== undefined && earlier >= jobsShownOfStep) continue;
    shown++;
    await print(`  ${renderPlanned(job, settingsOf(campaign, job.step))}`);
  }
  if (shown < toRun) await print(`  and ${toRun - shown} more; --json lists them all.`);
}

/** How many jobs would run, or would not, for each of the commonest reasons. */
function renderReasons({ forecasts, jobs }: Preview): string[] {
  const groups = forecasts.map((forecast) => ({ ...forecast, count: 0 }));
  for (const at of jobs) (groups[at] as { count: number }).count++;
  groups.sort((a, b) => Number(b.runs) - Number(a.runs) || b.count - a.count);
  return [true, false].flatMap((runs) => {
    const alike = groups.filter((group) => group.runs === runs);
    const others = alike.slice(jobsShown).reduce((sum, { count }) => sum + count, 0);
    const lines = [...alike.slice(0, jobsShown), ...(others > 0 ? [{ count: others, why: 'other reasons' }] : [])];
    return lines.map(({ count, why }) => `  ${plural(count, 'job')} would ${runs ? '' : 'not '}run: ${why}`);
  });
}

function renderPlanned({ id, command = '', env, resources }: PlannedJob, settings: Settings): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${JSON.stringify(value)} `);
  const what = settings.script && command === settings.command ? 'the script' : command.trim();
  return `${id} (${renderRequest(resources)}): ${variables.join('')}${what}`;
}

function renderRequest(resources: Resources): string {
  const {
    walltimeSeconds,
    estimateSeconds,
    memoryBytes,
    memoryPerCpuBytes,
    cpus,
    nodes = 1,
    tasks,
    cpusPerTask = 1,
  } = resources;
  const { gpus, gpuType, queue, account, qos, requirements, exclusive, extra = [] } = resources;
  const each = nodes > 1 ? ' on each node' : '';
  const parts = [
    formatDuration(walltimeSeconds),
    estimateSeconds && `estimate ${formatDuration(estimateSeconds)}`,
    memoryBytes &&
      `${formatBytes(memoryBytes)}${each}${memoryPerCpuBytes ? ` at ${formatBytes(memoryPerCpuBytes)} a CPU` : ''}`,
    tasks ? `${plural(tasks, 'task')} of ${plural(cpusPerTask, 'CPU')}` : plural(cpus, 'CPU') + each,
    (nodes > 1 || (tasks && resources.nodes)) && plural(nodes, 'node'),
    gpus && plural(gpus, gpuType ? `${gpuType} GPU` : 'GPU') + each,
    exclusive && 'exclusive',
    ...Object.entries({ queue, account, qos, requirements }).map(([key, value]) => value && `${key} ${value}`),
    extra.length > 0 && `extra ${extra.join(' ')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** How a script runs. Its paths have Slurm's placeholders, whichever scheduler it is for. */
function renderScript({ interpreter, args = [], directory, stdin, stdout, stderr }: Script): string {
  const shown = (path: string): string => path.replace(/^%h/, '~');
  const parts = [
    `runs under ${interpreter.join(' ')}`,
    args.length > 0 && `with ${args.map((it) => JSON.stringify(it)).join(' ')}`,
    directory && `starts in ${shown(directory)}`,
    stdin && `reads ${shown(stdin)}`,
    stdout && `writes ${stderr === 'stdout' ? 'stdout and stderr' : 'stdout'} to ${shown(stdout.path)}`,
    typeof stderr === 'object' && `writes stderr to ${shown(stderr.path)}`,
  ];
  return parts.filter(Boolean).join(', ');
}
