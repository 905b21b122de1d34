// What the user may pass to HTCondor: the cluster's `options`, and submit lines in `resources.extra`.
import * as z from 'zod';
import { messageOf } from '../../model/errors.js';
import { parseDuration } from '../../model/units.js';
import { commonOptionNames } from '../site-options.js';

const notAttribute = 'must be the name of a ClassAd attribute, such as MaxWallTimeMins or GLIDEIN_ToDie';
const attribute = z.string(notAttribute).regex(/^[A-Za-z_]\w*$/, notAttribute);

const seconds = z.string('must be a duration with a unit, such as 5m').transform((text, context) => {
  try {
    return parseDuration(text);
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
    return z.NEVER;
  }
});

const shape = {
  estimateAttribute: attribute.default('MaxWallTimeMins'),
  pilotEndAttribute: attribute.default('GLIDEIN_ToDie'),
  // HTCondor looks at a job's policy once a minute by default.
  pilotMargin: seconds.default(300),
};

export const optionsSchema = z.strictObject(shape, {
  error: (issue) =>
    issue.code === 'unrecognized_keys'
      ? `HTCondor has no option ${issue.keys.join(', ')}. Use ${[...Object.keys(shape), ...commonOptionNames].join(', ')}`
      : undefined,
});

export type Options = z.output<typeof optionsSchema>;

/** One of the user's submit lines. */
export interface Extra {
  line: string;
  /** The name in one spelling, so that `periodic_hold`, `+PeriodicHold` and `MY.PeriodicHold` have the same key. */
  key: string;
  value: string;
}

export function keyOf(name: string): string {
  return name.toLowerCase().replace(/^(?:\+|my\.)|_/g, '');
}

export function parseExtra(line: string): Extra | undefined {
  const [, name, value] = /^\s*(\+?[A-Za-z_][\w.]*)\s*=\s*(.*)$/.exec(line) ?? [];
  return name && value !== undefined ? { line: line.trim(), key: keyOf(name), value: value.trim() } : undefined;
}

/** The keys of extras that jobward sets too, so that the user's value becomes a part of ours. */
export const combinedExpressions = ['requirements', 'periodichold', 'periodicholdreason', 'periodicholdsubcode'];

/** Puts an expression on one line, as a submit file needs. One from a YAML block may span several. */
export function oneLine(expression: string): string {
  return expression.replace(/\r?\n/g, ' ').trim();
}
