// What a pasted log says of a program's failure: the messages that a campaign knows, and further guesses.
import type { Cause } from '../model/causes.js';
import { type Clue, findClues, type Pattern } from '../model/clues.js';
import {
  allocationFailurePatterns,
  diskFullPatterns,
  ownLimitPatterns,
  programErrorPatterns,
  withoutSystemErrors,
} from '../policy/application-messages.js';

export function hints(cause: Cause, ...matches: RegExp[]): Pattern[] {
  return matches.map((match) => ({ cause, strength: 'hint', match }));
}

const ownLimits = [
  ...ownLimitPatterns,
  ...hints(
    'application-error',
    /OutOfMemoryError: (?:PermGen|Direct buffer)/,
    /The likely cause is an infinite recursion/,
    /\b(?:CUDA|HIP|GPU)\b.{0,40}\bout of memory|(?:CUDA_ERROR|hipError)_?OUT_?OF_?MEMORY/i,
    /CU(?:BLAS|DNN)_STATUS_ALLOC_FAILED|OOM when allocating tensor|RESOURCE_EXHAUSTED: Out of memory|cuda\S{0,300}OutOfMemoryError/,
  ),
];

export const stackTrace =
  /Traceback \(most recent call last\)|^Exception in thread "|^Execution halted$|^thread '.*panicked at/;

const programErrors = [
  ...programErrorPatterns,
  ...hints(
    'application-error',
    stackTrace,
    // An exception behind a rank's number, or indented in a workflow tool's report.
    /^(?:\[\w{1,12}\]: ?|[ \t]{0,9}\d{1,6}: |[ \t]{1,9})(?:[a-z_]\w{0,40}\.){0,8}[A-Z]\w{0,60}(?:Error|Exception): /,
    /\bSIGSEGV\b|\*\*\* caught segfault/,
    /\b(?:[Rr]eceived|[Cc]aught|[Gg]ot|(?:killed|terminated|died|exited) (?:by|with|on|from)) (?:fatal )?(?:signal:? )?(?:\d+ )?\(?SIG(?:FPE|ILL|ABRT|BUS|TRAP|SYS)\b/,
    /^\S+:\d+: parse error near|: syntax error at line \d|^Badly placed \(\)'s\.$/,
    /^Error in .+ :|^ERROR: LoadError|^panic: |^Lmod has detected the following error|Unable to locate a modulefile/,
  ),
];

const allocationFailures = [
  ...allocationFailurePatterns,
  ...hints(
    'memory',
    /(?:cannot|can't|could not|couldn't|failed to|unable to) allocate (?:enough )?memory|memory allocation (?:of \d+ bytes )?failed|failed: Out of memory/i,
  ),
];

/** Whether a program ran out of its own heap or of GPU memory, which a larger request would not give it. */
export function hitOwnLimit(text: string): boolean {
  return findClues(text, ownLimits, '').length > 0;
}

/** The hints in a program's output. Unlike a campaign, this takes a refused allocation for `memory` on any scheduler. */
export function likelyApplicationClues(output: string): Clue[] {
  // A line goes to the first pattern that matches it, so the patterns for any error come last.
  const patterns = [
    ...(hitOwnLimit(output) ? [] : allocationFailures),
    ...diskFullPatterns,
    ...ownLimits,
    ...programErrors,
  ];
  return findClues(withoutSystemErrors(output), patterns, 'output');
}
