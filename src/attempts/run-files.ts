// Reads what the wrapper writes: files of `key=value` lines, any of which may be absent or unfinished.
import type { FileContent, FileRead, Host } from '../hosts/host.js';
import { brief } from '../model/clues.js';
import type { Exit, Heartbeat, Run, RunFiles } from '../model/evidence.js';
import { readFoldable } from '../store/archives.js';
import { textOf } from '../store/files.js';
import { readBundledClaims, splitClaim } from '../store/bundles.js';

/** The worker writes this as an attempt's claim to make sure that it never runs: no wrapper can claim it afterwards. */
export const revokedClaim = 'revoked=1\n';
/** The worker writes this in place of a claim that has been deleted, if that was the attempt's only file. */
export const lostClaim = 'lost=1\n';

/**
 * What the wrapper saw of stdout and the outputs when the command ended. It is too long for a workflow's history, so
 * only activities see it.
 */
export interface WrapperObservations {
  /** Whether stdout had the text of `verify.stdout`. Absent if the wrapper did not or could not search it. */
  said?: boolean;
  /** The hash of the text that it searched for. */
  expectationId?: string;
  sizes: [path: string, bytes: number][];
  /** Files that processes which outlived the command had open for writing. */
  leftOpen: string[];
  startedAt?: number;
  /** The storage was full, so stdout has no end marker, and may have lost some of the command's output too. */
  unmarked: boolean;
  /** stdout was stored with the exit record, so it is whole and needs no end marker. */
  isWhole: boolean;
}

export interface ObservedRunFiles extends RunFiles {
  observations?: WrapperObservations;
  /** Files that the command was last seen to have open for writing, if it was stopped. */
  openFiles?: string[];
}

const maxFileBytes = 4 * 2 ** 20;
const foldedNames = ['exit', 'claim', 'heartbeat', 'spec'];

function fieldsOf(text: string): { one: (key: string) => string | undefined; all: (key: string) => string[] } {
  // A line counts only if it is whole.
  const lines = `\n${text.slice(0, text.lastIndexOf('\n') + 1)}`;
  const valueAt = (at: number): string => lines.slice(lines.indexOf('=', at) + 1, lines.indexOf('\n', at + 1));
  return {
    one(key) {
      const at = lines.indexOf(`\n${key}=`);
      return at < 0 ? undefined : valueAt(at);
    },
    all(key) {
      const values: string[] = [];
      for (let at = -1; (at = lines.indexOf(`\n${key}=`, at + 1)) >= 0;) values.push(valueAt(at));
      return values;
    },
  };
}

function wholeNumber(text: string | undefined): number | undefined {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

export function parseClaim(text: string): Run | undefined {
  const { one, all } = fieldsOf(text);
  const startedAt = wholeNumber(one('started'));
  if (startedAt === undefined) return undefined;
  const [heard, warningSignal] = one('heard')?.split(' ') ?? [];
  const heardBy = (['handler', 'launcher', 'nobody'] as const).find((who) => who === heard);
  return {
    schedulerId: brief(one('id') ?? ''),
    token: /^[\w-]+$/.exec(one('submission') ?? '')?.[0] ?? '',
    element: wholeNumber(one('element')) ?? 0,
    host: brief(one('host') ?? ''),
    packed: one('packed') === '1',
    startedAt,
    stop: (['walltime', 'memory', 'hung', 'fence'] as const).find((reason) => reason === one('stop')),
    signal: /^[A-Z\d]+$/.exec(one('signal') ?? '')?.[0],
    orphaned: one('orphaned') === '1' || undefined,
    warned: one('warned') === '1' || undefined,
    warning: heardBy && { heardBy, signal: Number(warningSignal) },
    finished: wholeNumber(one('finished')),
    restarts: all('restarted').length,
  };
}

/**
 * The latest beat, which ends at a blank line. Beats overwrite the file in place, so the rest of a longer one may
 * follow.
 */
function lastBeat(text: string): string {
  return text.replace(/\n\n.*/s, '\n');
}

export function parseHeartbeat(text: string): Heartbeat | undefined {
  const { one } = fieldsOf(lastBeat(text));
  const beat = wholeNumber(one('beat'));
  if (beat === undefined || wholeNumber(one('end')) !== beat) return undefined;
  const seconds = (key: string): number => (wholeNumber(one(key)) ?? 0) / 100;
  return {
    beat,
    nextSeconds: seconds('next'),
    ageSeconds: seconds('age'),
    idleSeconds: seconds('idle'),
    quietSeconds: seconds('quiet'),
    ...(one('partial') !== '1' && { cpuSeconds: seconds('cpu') }),
    // `partial` means that the wrapper cannot see all the job's processes. Its memory is still whole if it was measured
    // in a cgroup on a single node: `cgroup` is then the number of nodes.
    ...((one('partial') !== '1' || one('cgroup') === '1') && { peakBytes: 1024 * (wholeNumber(one('peak')) ?? 0) }),
    nodeFreePercent: wholeNumber(one('free')),
    sharesMemory: one('shared') === '1' || undefined,
    inCgroup: Boolean(one('cgroup')) || undefined,
  };
}

/**
 * The CPU time of a shell's children, from the second line of Bash's `times`. A pilot's runner outlasts its commands, so it
 * puts that of the earlier ones in the claim.
 */
function childSeconds(text: string): number {
  const times = [...text.matchAll(/^(\d+)m(\d+)[.,](\d+)s (\d+)m(\d+)[.,](\d+)s$/gm)][1] ?? [];
  const seconds = (at: number): number =>
    60 * Number(times[at] ?? 0) + Number(`${times[at + 1] ?? 0}.${times[at + 2] ?? 0}`);
  return seconds(1) + seconds(4);
}

export function parseExit(text: string, claim: string): { exit: Exit; observations: WrapperObservations } | undefined {
  const { one, all } = fieldsOf(text);
  const [status, endedAt] = [wholeNumber(one('status')), wholeNumber(one('ended'))];
  if (!text.endsWith('\nend=1\n') || text.includes('\0') || status === undefined || endedAt === undefined)
    return undefined;
  const [paths, sizes] = [all('output'), all('size')];
  const notes = fieldsOf(claim);
  const [, count, name = ''] = /^(\d+) (.*)$/s.exec(notes.one('leftovers') ?? '') ?? [];
  // Older wrappers write only `setup=1`. Their setup failed if the claim has no note that it finished.
  const setupUnfinished = one('setup') === '1' && notes.one('started') !== undefined && !notes.one('setup');
  return {
    exit: {
      status,
      cut: Boolean(one('cut')),
      endedAt,
      cpuSeconds: Math.round(1000 * Math.max(0, childSeconds(text) - childSeconds(claim))) / 1000,
      setupFailed: one('setup') === 'failed' || setupUnfinished,
      outputAbsent: one('absent') === '1',
      preempted: one('preempted') === '1' || undefined,
      warned: one('warned') === '1' || undefined,
      oomKill: (['own', 'pack'] as const).find((whose) => whose === one('oom')),
      storageFull: brief(one('full') ?? '') || undefined,
      leftovers: count ? { count: Number(count), name: brief(name, 40) } : undefined,
    },
    observations: {
      said: one('said') ? one('said') === 'yes' : undefined,
      expectationId: one('expected'),
      unmarked: one('marked') === 'no' && Boolean(one('full')),
      isWhole: one('marked') === 'whole',
      leftOpen: notes.all('open'),
      startedAt: wholeNumber(one('started') ?? notes.one('started')),
      sizes: paths.length === sizes.length ? paths.map((path, at) => [path, Number(sizes[at])]) : [],
    },
  };
}

/**
 * Reads each attempt's claim, heartbeat and exit record. `shared` says that the nodes write straight to these
 * directories. Otherwise the files arrive only when the job ends, so their absence proves nothing.
 */
export async function readRunFiles(
  host: Host,
  directories: readonly string[],
  shared: boolean,
): Promise<ObservedRunFiles[]> {
  if (directories.length === 0) return [];
  const read = (some: readonly string[], how: Omit<FileRead, 'path'>, ...names: string[]): Promise<FileContent[]> =>
    host.read(
      some.flatMap((directory) => names.map((name) => ({ path: `${directory}/${name}`, ...how }))),
      { fresh: names[0] === 'exit' },
    );
  // The exit record is written last, so reading it first means that the others are as new as it is. One listing of each
  // directory clears NFS's cache for them all.
  const exits = await read(directories, { tail: maxFileBytes }, 'exit');
  const others = await read(directories, { tail: maxFileBytes }, 'claim', 'heartbeat');
  const contents = directories.map((_, at): AttemptFiles => {
    return { exit: exits[at], claim: others[2 * at], heartbeat: others[2 * at + 1] };
  });
  const isUnclaimed = (files: AttemptFiles): boolean => files.claim?.status === 'missing' || !showsStart(files);
  const unstarted = shared ? [...contents.keys()].filter((at) => isUnclaimed(contents[at] as AttemptFiles)) : [];
  const more = await read(
    unstarted.map((at) => directories[at] as string),
    { existence: true },
    'stdout',
    'spec',
  );
  for (const [n, at] of unstarted.entries())
    contents[at] = { stdout: more[2 * n], spec: more[2 * n + 1], ...contents[at] };
  // An attempt that has no spec of its own may have come from a bundle, or have been folded away.
  const absent = unstarted.filter((at) => contents[at]?.spec?.status === 'missing');
  const bundled = await readBundledClaims(
    host,
    absent.map((at) => directories[at] as string),
  );
  const folded = await readFoldable(
    host,
    absent.flatMap((at) => foldedNames.map((name) => ({ path: `${directories[at]}/${name}`, tail: maxFileBytes }))),
  );
  for (const [n, at] of absent.entries()) {
    const [exit, claim, heartbeat, spec] = folded.slice(foldedNames.length * n, foldedNames.length * (n + 1));
    contents[at] = { ...contents[at], exit, claim, heartbeat, spec, ...filesInClaim(bundled[n]) };
  }
  return directories.map((directory, at) => toRunFiles(directory, contents[at] as AttemptFiles, shared));
}

/** What a bundled attempt's claim shows by itself. Undefined unless it has the exit record too. */
export function endInClaim(directory: string, claim: FileContent | undefined): ObservedRunFiles | undefined {
  const files = filesInClaim(claim);
  return files.exit && toRunFiles(directory, files, true);
}

function filesInClaim(claim: FileContent | undefined): AttemptFiles {
  if (claim?.status !== 'read') return claim ? { claim } : {};
  const { notes, ending } = splitClaim(claim.text);
  return { claim: { ...claim, text: notes }, ...(ending && { exit: { ...claim, text: ending.exit } }) };
}

type AttemptFiles = Partial<Record<'exit' | 'claim' | 'heartbeat' | 'stdout' | 'spec', FileContent>>;

/**
 * Whether the attempt has started. Any of the wrapper's files shows that, even if its claim was deleted and then
 * replaced by a revoked one.
 */
function showsStart({ claim, exit, heartbeat, stdout }: AttemptFiles): boolean {
  const claimed = claim?.status === 'read' && !claim.text.startsWith(revokedClaim);
  return claimed || [exit, heartbeat, stdout].some((file) => file?.status === 'read');
}

function toRunFiles(directory: string, files: AttemptFiles, shared: boolean): ObservedRunFiles {
  const failed = Object.values(files).find((content) => content?.status === 'unreadable');
  if (failed)
    return { claim: 'unknown', unreadable: brief(`its files in ${directory} cannot be read: ${failed.reason}`) };
  const hasStarted = showsStart(files);
  if (textOf(files.claim) === lostClaim || (!hasStarted && files.spec?.status === 'missing')) {
    const unreadable = brief(`its files have been deleted, so nothing shows whether it ran: ${directory}`);
    return { claim: 'unknown', lost: true, unreadable };
  }
  if (!hasStarted) return { claim: files.claim?.status === 'read' ? 'revoked' : shared ? 'none' : 'unknown' };
  const [claim = '', heartbeat = '', exit = ''] = [files.claim, files.heartbeat, files.exit].map(textOf);
  const ending = parseExit(exit, claim);
  const stopped = !ending || ending.exit.cut || ending.exit.status > 128;
  const sampled = stopped ? fieldsOf(lastBeat(heartbeat)).all('open') : [];
  const open = [...new Set([...fieldsOf(claim).all('open'), ...sampled])];
  const openFiles = open.length > 0 ? open : undefined;
  return { claim: 'taken', run: parseClaim(claim), heartbeat: parseHeartbeat(heartbeat), openFiles, ...ending };
}
