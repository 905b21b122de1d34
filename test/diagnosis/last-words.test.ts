import { expect, test } from 'vitest';
import { diagnose } from '../../src/diagnosis/diagnose.js';
import { adviseOnJob } from '../../src/diagnosis/job-advice.js';
import { failedJob } from './support.js';

const progress = ['read a', 'read b', 'read c', 'read d'].join('\n');
const noInput = 'cat: x: No such file or directory';

test.each([
  ['[2025-01-01 10:00:00] ERROR: no column "dose"', 'no column'],
  ['  12: ERROR in grid.F90 at line 7\n  12: the mesh has a hole', 'has a hole'],
  ['[E::parse_header] the header has no version', 'no version'],
  ['F grid.cc:7] Check failed: rows > 0', 'rows > 0'],
  ['fit: error: the table is empty', 'is empty'],
  [`ERROR STOP negative density\n${progress}`, 'negative density'],
  ['Fatal error:\nThe box is too small', 'too small'],
  ['Error using fitAll (line 3)\nThe table is empty.', 'is empty'],
  [' * [ABORT]   *\n *  The basis is missing *', 'basis is missing'],
  [' Error termination via Lnk1e in /g16/l502.exe\n Job cpu time: 1 minutes', 'l502'],
  ['Error in fit(x) :\n  the table is empty\nExecution halted', 'is empty'],
])('a log that ends in %j failed by itself', (stderr, quoted) => {
  expect(diagnose({ stderr })).toMatchObject({ cause: 'application-error', advice: expect.stringContaining(quoted) });
});

test.each([
  ['that the job outlived', `[10:00] ERROR: bad row\n${progress}`],
  ['before a success', '[10:00] ERROR: bad row\nfinished'],
  ["of another process's failure", '[10:00] ERROR: align failed: see its logs'],
  ['that names an outage', '[10:00] ERROR: lost the connection'],
  ['that names an allocation', 'FATAL ERROR: malloc returned nothing'],
  ["of the scheduler's", 'srun: error: something odd'],
  ['that is a count', 'ERRORS: 0\nRMS_ERROR: 0.1'],
  ['of a file, long before the end', [noInput, progress, progress, progress].join('\n')],
  ['of a clean-up', 'rm: old: No such file or directory'],
  ['with a negative measurement', 'the flux has the value -4.5, and the depth the value -9'],
  ['with the status -1', 'the solver gave status -1'],
  ["with Cromwell's own code", 'Job w.fit:NA:1 exited with return code 79 which has not been declared'],
])('an error %s names no cause', (_, stderr) => expect(diagnose({ stderr }).cause).toBe('unknown'));

test.each([
  ['[10:00] ERROR: bad row\nKilled', 'killed'],
  [`${noInput}\nKilled`, 'killed'],
  ['[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n[10:00] ERROR: bad row', 'hung'],
])('%j is %s', (stderr, cause) => expect(diagnose({ stderr }).cause).toBe(cause));

test.each([
  [`ValueError: no rows\n${noInput}`, 'no rows'],
  [`Segmentation fault\n${noInput}`, 'SIGSEGV'],
])('a file that is missing after %j is not the cure', (log, advice) => {
  expect(adviseOnJob(failedJob('application-error', { exitCode: 1 }), log).steps[0]).toContain(advice);
});
