// `explain` and `logs`, which only read, and so start no server.
import { printable } from '../../model/format.js';
import type { Ask } from '../../protocol/commands.js';
import { renderJob } from '../output/render-job.js';
import { lastLinesOf } from '../output/failures.js';
import { print, printJson, say } from '../output/terminal.js';
import { type Context, type GlobalOptions, isRemote, loadContext } from '../session/context.js';
import { withReader } from '../session/reader.js';

export async function readCampaign(
  given: string | undefined,
  options: GlobalOptions,
  read: (ask: Ask, name: string, context: Context) => Promise<void>,
): Promise<void> {
  const context = await loadContext(options);
  await withReader(context, async (ask) => read(ask, given ?? (await ask({ kind: 'latest' })), context));
}

/** Splits the arguments `[name] job`. A single one is a job of the latest campaign. */
function nameAndJob(first: string, second: string | undefined): [string | undefined, string] {
  return second === undefined ? [undefined, first] : [first, second];
}

export function explain(first: string, second: string | undefined, options: GlobalOptions): Promise<void> {
  const [given, id] = nameAndJob(first, second);
  return readCampaign(given, options, async (ask, name) => {
    const job = await ask({ kind: 'job', name, id });
    await (options.json ? printJson(job) : print(await renderJob(name, job, await lastLinesOf(ask, name, job))));
  });
}

export function logs(
  first: string,
  second: string | undefined,
  options: GlobalOptions & { attempt?: number; follow?: boolean },
): Promise<void> {
  const [given, id] = nameAndJob(first, second);
  return readCampaign(given, options, async (ask, name, context) => {
    if (options.follow) {
      const following = { ask, name, json: options.json, remote: isRemote(context) };
      return (await import('./follow-logs.js')).followLogs(following, id, options.attempt);
    }
    const found = await ask({ kind: 'logs', name, id, attempt: options.attempt });
    if (options.json) return printJson(found);
    if (!found.stdout?.text && !found.stderr?.text)
      say(`Attempt ${found.attempt} printed nothing to stdout or stderr. Its files are in ${found.directory}.`);
    for (const stream of ['stdout', 'stderr'] as const) {
      const { text = '', cut } = found[stream] ?? {};
      if (cut) say(`Only the end is shown. All of it is in ${found.directory}/${stream}.`);
      process[stream].write(printable(text));
    }
  });
}
