import type { Channel } from '../../client/channel.js';
import { jobCount } from '../../client/summary.js';
import { printable } from '../../model/format.js';
import type { Summary } from '../../model/records.js';
import { countsLine, progressBar, renderNotes, renderSteps, verifyingNote } from './render-summary.js';
import { noveltyCheck } from './repeats.js';
import { say, setFooter } from './terminal.js';

type Display = (summary: Summary) => void;

/** When stderr is not a terminal, a line is written when the counts change, but no more often than this. */
const lineEveryMs = 2000;
const maxNotes = 10;
/** Most output that is late comes within this time, and then needs no line in a log. */
const explainVerifyingAfterMs = 15_000;

/** A function that shows each new summary: as a bar that is redrawn on a terminal, and as lines of a log elsewhere. */
export async function progressDisplay(): Promise<Display> {
  return process.stderr.isTTY && process.env.TERM !== 'dumb' ? terminalDisplay() : plainDisplay();
}

async function terminalDisplay(): Promise<Display> {
  const { createLogUpdate } = await import('log-update');
  const draw = createLogUpdate(process.stderr, { showCursor: true });
  setFooter(draw);
  return (summary) => {
    const head = `${summary.name} ${progressBar(summary)}  ${countsLine(summary)}`;
    draw(printable([head, ...renderSteps(summary), ...renderNotes(summary).slice(0, maxNotes)].join('\n')));
  };
}

function plainDisplay(): Display {
  const isNew = noveltyCheck();
  let last = { line: '', at: 0 };
  let verifyingSince: number | undefined;
  return (summary) => {
    const line = `${summary.name}: ${summary.paused ? 'paused, ' : ''}${countsLine(summary)}${stepsInBrief(summary)}`;
    if (line !== last.line && Date.now() - last.at >= lineEveryMs) {
      say(line);
      last = { line, at: Date.now() };
    }
    verifyingSince = summary.counts.verifying > 0 ? (verifyingSince ?? Date.now()) : undefined;
    const isSlow = verifyingSince !== undefined && Date.now() - verifyingSince >= explainVerifyingAfterMs;
    if (isSlow && isNew('verifying')) say(verifyingNote(summary));
    const refusals = summary.waiting.filter(({ refused }) => refused).map(({ reason }) => reason);
    for (const text of [...summary.attention, ...refusals]) {
      if (isNew(text)) say(`Attention: ${text}`);
    }
  };
}

/** How many jobs of each step have succeeded, such as ` (align 3/12, merge 0/1)`. */
function stepsInBrief({ steps }: Summary): string {
  if (!steps) return '';
  const parts = Object.entries(steps).map(([step, counts]) => `${step} ${counts.succeeded}/${jobCount({ counts })}`);
  return ` (${parts.join(', ')})`;
}

/** A channel's `upload`, which also says how far a long list has got. */
export function withUploadProgress(channel: Channel): Channel['upload'] {
  let [stored, saidAt] = [0, Date.now()];
  let isLong = false;
  return async (part) => {
    const name = await channel.upload(part);
    stored += part.jobs.length;
    if (part.of && (Date.now() - saidAt >= lineEveryMs || (isLong && stored === part.of.jobs))) {
      say(`${part.of.name}: storing its list, ${stored} of ${part.of.jobs} jobs`);
      [saidAt, isLong] = [Date.now(), true];
    }
    return name;
  };
}
