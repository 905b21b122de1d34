import { describe, expect, test } from 'vitest';
import { nextStep } from '../../src/cli/output/next-step.js';
import { reasons } from '../../src/diagnosis/advice/reasons.js';
import { diagnose, examine } from '../../src/diagnosis/diagnose.js';
import { diagnoseRecord } from '../../src/diagnosis/record.js';
import { GiB } from '../../src/model/format.js';
import { failedJob } from './support.js';

const seff = (state, rest = '') =>
  `Job ID: 41\nState: ${state}\n${rest}Job Wall-clock time: 01:00:09\nMemory Utilized: 31.30 GB\nMemory Efficiency: 97.81% of 32.00 GB`;
const oom = 'slurmstepd: error: Detected 1 oom_kill event in StepId=41.batch.';

function expectAdvice(report, cause, ...words) {
  const diagnosis = diagnose(typeof report === 'string' ? { text: report } : report);
  expect(diagnosis.cause).toBe(cause);
  for (const word of words) expect(diagnosis.advice).toContain(word);
}

describe('gives the figures and a size to try', () => {
  test.each([
    [seff('OUT_OF_MEMORY (exit code 0)'), 'memory', 'It used 31.3G of 32G. Try 64G, with `--mem=64G`.'],
    [seff('OUT_OF_MEMORY (exit code 0)', 'Nodes: 2\n'), 'memory', 'divided by the number of nodes'],
    [seff('FAILED (exit code 137)'), 'memory', '31.3G of 32G'],
    [seff('FAILED (exit code 1)'), 'application-error', 'also at its memory limit'],
    [seff('TIMEOUT (exit code 0)'), 'walltime', 'Try 2h, with `--time=02:00:00`'],
    [
      seff('TIMEOUT (exit code 0)', 'CPU Efficiency: 0.02% of 01:00:09 core-walltime\n'),
      'walltime',
      'may have been stuck',
    ],
    [`#SBATCH --mem-per-cpu=2G\n${oom}`, 'memory', 'Change `--mem-per-cpu=2G` to `--mem-per-cpu=4G`'],
    [oom, 'memory', 'sacct -D -j 41 '],
    [`Error executing process > 'fit'\n${oom}`, 'memory', '`memory` directive in Nextflow'],
    ['JobID|State|ReqMem|MaxRSS\n41|OUT_OF_MEMORY|8G|\n41.batch|OUT_OF_MEMORY||1G', 'memory', 'missed the rise'],
    ['slurmstepd: error: Job 8 exceeded memory limit (4300000 > 4194304), being killed', 'memory', 'of 4G. Try 8G'],
    [
      'slurmstepd: error: Job 8 exceeded memory limit (4400000000 > 4294967296), being killed',
      'memory',
      'of 4G. Try 8G',
    ],
    [
      '#SBATCH --time=1-00:00:00\n*** JOB 5 ON n1 CANCELLED AT 2025-01-01T00:00:00 DUE TO TIME LIMIT ***',
      'walltime',
      '--time=48:00:00',
    ],
    [
      '41.0   ann   11/7  23:48 Job has gone over memory limit of 2048 megabytes.\ncondor_q -hold',
      'memory',
      'condor_qedit 41.0 RequestMemory 4096',
    ],
    ['#BSUB -R "rusage[mem=4000]"\nTERM_MEMLIMIT: job killed', 'memory', '`mem=8000`, and raise `-M`'],
    ['=>> PBS: job killed: mem 2200000kb exceeded limit 2097152kb', 'memory', '`mem=4gb`'],
    [
      { scheduler: 'torque', text: '=>> PBS: job killed: walltime 3620 exceeded limit 3600' },
      'walltime',
      '-l walltime=02:00:00',
    ],
    [
      { scheduler: 'torque', text: '=>> PBS: job killed: cput 3620 exceeded limit 3600' },
      'walltime',
      'more walltime alone will not help',
    ],
    [
      'TERM_MEMLIMIT: job killed\n    Max Memory :   4096 MB\n    Total Requested Memory :   4096.00 MB',
      'memory',
      '`-M 8GB`',
    ],
    [
      'failed 37 : qmaster enforced h_rt, h_cpu, or h_vmem limit\nexit_status 137\nru_wallclock 77\nslots 4\ncategory -l h_rt=3600,h_vmem=1G',
      'memory',
      '`h_vmem=1G` to `h_vmem=2G`',
    ],
    [
      'Error from slot1@n: Job has gone over cgroup memory limit of 2048 megabytes. Last measured usage: 2040 megabytes.',
      'memory',
      '`request_memory = 4G`',
    ],
  ])('%j', (report, cause, words) => expectAdvice(report, cause, words));

  test('but not from a paste of several jobs', () => {
    const other = seff('OUT_OF_MEMORY (exit code 0)')
      .replace('41', '42')
      .replace('31.30', '3.10')
      .replace('32.00', '4.00');
    expect(diagnose({ text: `${seff('COMPLETED (exit code 0)')}\n${other}` }).advice).not.toMatch(/\dG/);
  });

  test("from the scheduler's own record", () => {
    const clues = [{ cause: 'memory', strength: 'kill', text: 'sacct: job 41 is OUT_OF_MEMORY' }];
    const job = { id: '41', phase: 'ended', state: 'OUT_OF_MEMORY', clues, granted: { memoryBytes: GiB } };
    expect(diagnoseRecord(job, examine({ scheduler: 'slurm' }, {})).advice).toContain('--mem=2G');
  });
});

describe('names both causes where two remain', () => {
  test.each([
    ['Killed', 'killed', 'memory is the likeliest', 'dmesg'],
    [{ scheduler: 'slurm', exitCode: 137 }, 'killed', 'memory is the likeliest', 'sacct'],
    [{ exitCode: 143 }, 'killed', 'preemption', 'tells which'],
    [{ exitCode: 140 }, 'killed', 'time or memory', 'For time'],
    ['JobID|State\n41|CANCELLED by 0', 'cancelled', 'Preemption is likely', 'PreemptMode'],
    [
      '*** JOB 41 ON n1 CANCELLED AT 2025-01-01T00:00:00 DUE to SIGNAL Terminated ***',
      'cancelled',
      'preemption is likely',
      'sacct -D -j 41',
    ],
    [
      'slurmstepd: error: *** JOB 41 ON n1 CANCELLED AT 2025-01-01T00:00:00 ***',
      'cancelled',
      'preemption is likely',
      'sacct -D -j 41',
    ],
  ])('%j', (report, cause, ...words) => expectAdvice(report, cause, ...words));

  test('and no preemption where a user is named', () => {
    const { advice } = diagnose({ text: 'JobID|State\n41|CANCELLED by 1002' });
    expect(advice).toContain('id -nu 1002');
    expect(advice).not.toMatch(/preempt/i);
  });
});

describe('reads a hold that is wrapped over lines', () => {
  test.each([
    [
      '012 (041.000.000) 2025-03-01 10:00:00 Job was held.\nError from slot1@n1: Job has gone\nover memory limit of 128 megabytes.\nCode 21 Subcode 0\n...',
      'memory',
    ],
    [
      '012 (041.000.000) 2025-03-01 10:00:00 Job was held.\n\tError from slot1@n1: Job failed to\n\tcomplete in 72 hrs\n...',
      'walltime',
    ],
    ['HoldReason = "Error from slot1@n1: disk usage\n  exceeded request_disk"', 'disk-quota'],
    ['41.0   ann   11/7  23:48 Error from slot1@n1: Your job\nused more memory than it requested', 'memory'],
    ['Job has gone over cgr\noup memory limit of 128 megabytes.', 'memory'],
  ])('%j', (text, cause) => expectAdvice(text, cause));
});

describe("advises on the scheduler's reason", () => {
  const refused = (words) => `sbatch: error: Batch job submission failed: ${words}`;
  const policy = (limit) => `sbatch: error: ${limit}\n${refused('Job violates accounting/QOS policy')}`;
  const hold = (reason) => `Hold reason: Error from slot1@n1: ${reason}`;
  const cases = [
    [String.raw`sbatch: error: Batch script contains DOS line breaks (\r\n)`, 'sed -i'],
    ['sbatch: error: This does not look like a batch script.  The first', 'very first line'],
    ['run.sh: line 3: sbatch: command not found', 'login node'],
    ['sbatch: fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.', 'Keep only one'],
    [refused('Invalid account or account/partition combination specified'), 'sacctmgr show assoc'],
    [refused('Invalid partition name specified'), 'sinfo'],
    [policy('QOSMaxWallDurationPerJobLimit'), 'format=name,maxwall`'],
    [refused('Requested time limit is invalid (missing or exceeds some limit)'), 'longer queue'],
    [policy('QOSMinGRES'), 'mintres'],
    [policy('QOSMaxSubmitJobPerUserLimit'), 'Wait for some to end'],
    [policy('QOSMaxCpuPerJobLimit'), 'maxtres'],
    [refused('Invalid generic resource (gres) specification'), '%G'],
    ['sbatch: error: Memory specification can not be satisfied', 'larger nodes'],
    [refused('Requested node configuration is not available'), 'all that it asks for at once'],
    [refused('Invalid job array specification'), 'MaxArraySize'],
    ['41 short fit me PD 0:00 1 (DependencyNeverSatisfied)', 'Diagnose that job'],
    ["job_number:   41\nerror reason    1:  error: can't chdir to /gone: No such file or directory", 'qmod -cj 41'],
    [hold('Transfer output files failure: (errno 2) No such file or directory'), 'transfer_output_files'],
    [hold('Transfer input files failure: (errno 2) No such file or directory'), 'transfer_input_files'],
    [hold("Failed to execute '/a/fit': (errno=8: 'Exec format error')"), 'head -1'],
    [hold("Failed to open '/a/out' as standard output: No such file or directory (errno 2)"), 'condor_release'],
    ['[0]  12  TARGET.Arch == "X86_64"\n[1]  0  TARGET.HasTape', 'better-analyze'],
    [hold('disk usage exceeded request_disk'), 'Double `request_disk`'],
    [hold('STARTER at 192.0.2.1 failed to write to file /a: (errno 28) No space left on device'), 'covers them'],
    ['job.sh: line 3: 7 CPU time limit exceeded ./fit', 'ulimit -t'],
    ['41 short fit me PD 0:00 1 (launch failed requeued held)', 'scontrol release'],
    ['comment = job held, too many failed attempts to run', 'qstat -f'],
    ['JobID|State|ExitCode\n41|FAILED|0:53', '--output'],
    ['41 short fit me PD 0:00 1 (ReqNodeNotAvail)', 'sinfo -R'],
    ['41 short fit me PD 0:00 1 (AssocGrpCpuLimit)', 'If none is running'],
    ['41 short fit me PD 0:00 1 (Priority)', 'squeue --start'],
    ['=>> PBS: job killed: jobfs 9 exceeded limit 8', '-l jobfs'],
    ['qsub: illegal -N value', 'Mend its spelling'],
    ['qsub: submit error (Bad UID for job execution MSG=ruserok failed validating ann/ann from n4)', 'login node'],
    ['qsub: Job rejected by all possible destinations', 'minimums and maximums'],
    ['comment = Can Never Run: Insufficient amount of resource: ngpus (R: 9 A: 4 T: 4)', 'pbsnodes -a'],
    ['sbatch: error: Batch job submission failed: I/O error writing script/environment to file', 'its own disk'],
    ['Unable to run job: job rejected: the requested parallel environment "omp" does not exist.', 'qconf -spl'],
    ['Bad argument for option -W. Job not submitted.', 'Mend its spelling'],
    [
      'sbatch: error: walltime exceeds 2 days\nsbatch: error: Batch job submission failed: Unspecified error',
      'more time',
    ],
    ['Error in rusage section: the value is outside the range set by RESRSV_LIMIT. Job not submitted.', 'bqueues -l'],
    ['sbatch: error: Unable to open file fit.sh', 'could not read the script'],
    ['sbatch: error: Batch job submission failed: Invalid node name specified', 'sinfo -N'],
    ['sbatch: error: You must specify a project', 'with `--account`'],
    ['sbatch: error: You must request a walltime and memory', 'time limit and memory'],
    ['Unable to run job: error: no suitable queues.', 'qsub -w v'],
    ['Unable to run job: denied: "1fit" is not a valid object name', 'starts with a letter'],
    ['Unable to run job: job rejected: positive submission priority requires operator', '`-p`'],
    ['Unable to run job: Rejected by jsv: not on Sundays', 'one at a time'],
    ['8: No matching job found. Job not submitted.', 'without the dependency'],
    ['Job array index too large. Job not submitted.', 'several smaller'],
    ['Bad resource requirement syntax. Job not submitted.', 'lsinfo -r'],
    ['Too many processors requested. Job not submitted.', 'TASKLIMIT'],
    ['User cannot use the queue. Job not submitted.', 'kept for other users'],
    ['qsub: Bad UID for job execution', 'not as root'],
    ['qsub: No default queue specified', '`-q`'],
    ['qsub: "-lresource=" cannot be used with "select" or "place", resource is: mem', 'inside the select'],
    ['qsub: Job violates queue and/or server resource limits', 'resources_max'],
    ['qsub: Job exceeds queue resource limits MSG=cannot locate feasible nodes', 'pbsnodes -a'],
    ['Submitting job(s)\nERROR: Executable file fit does not exist', 'initialdir'],
    ['Submitting job(s)\nERROR: Parse error in expression:', '-dry-run'],
    ['squeue: fatal: Could not establish a configuration source', 'says nothing of the job'],
    ['scheduling info: queue instance "a@n1" dropped because it is full', 'qstat -g c'],
    ["The job attribute PeriodicRemove expression 'MemoryUsage > 9' evaluated to UNDEFINED", '=!= undefined'],
  ];
  test.each(cases)('%j', (text, words) => expect(diagnose({ text }).advice).toContain(words));

  test('each of which has a case here', () => {
    const found = cases.map(([text]) => diagnose({ text }));
    const unused = reasons.filter(
      ({ causes, match }) =>
        !found.some(({ cause, evidence }) => causes.includes(cause) && match.test(evidence.join('\n'))),
    );
    expect(unused).toEqual([]);
  });
});

test.each([
  [
    'Traceback (most recent call last):\nRuntimeError: connect() timed out. Original timeout was 1000 ms.',
    'application-error',
    'never found each other',
  ],
  [
    'Traceback (most recent call last):\nOSError: [Errno 101] Network is unreachable\nexit code 1',
    'application-error',
    'cannot reach the internet',
  ],
  [
    'sbatch: error: Job cost estimated at 90.00 node hours, your balance is 4.00 node hours. Cannot proceed',
    'allocation-exhausted',
    'too little left',
  ],
  ['qsub:  file must be an ascii script', 'submit-rejected', 'could not read the script'],
  ['sbatch submit error: exit code 1. Giving up', 'unknown', 'was not accepted'],
])('%j is not met with general advice', (text, cause, words) => expectAdvice({ text }, cause, words));

describe('in a campaign', () => {
  const next = async (job, stderr = '') => (await nextStep('fits', job, { stderr: { text: stderr } })).join('\n');

  test.each([
    [139, 'ulimit -s unlimited'],
    [141, 'pipefail'],
    [132, '-march=native'],
    [127, 'was not found'],
    [126, 'chmod +x'],
    [124, '`timeout`'],
  ])('exit status %i has its own cure, as in diagnose', async (exitCode, words) => {
    expect(await next(failedJob('application-error', { exitCode }))).toContain(words);
    expectAdvice({ exitCode }, 'application-error', words);
  });

  test.each([
    ['merge', 'sort/north', true],
    ['pair/p1', 'align/s1', true],
    ['count/north', 'sort/north', false],
    ['align/s1', 'index', false],
  ])('%s, blocked by %s, is told of allowFailures: %s', async (id, blocker, isTold) => {
    const text = await next({ id, state: 'cancelled', attempts: [], blockedBy: [blocker] });
    expect(text).toContain(`jobward explain fits ${blocker}`);
    expect(text.includes('allowFailures')).toBe(isTold);
  });

  test('a mistake is cured by a run, with no word of a file', async () => {
    const text = await next(
      failedJob('application-error', { exitCode: 127 }),
      'jobward: line 1: ehco: command not found',
    );
    expect(text).toMatch(/no program `ehco`[^]*repeat your "jobward run"[^]*jobward retry fits s1$/);
    expect(text).not.toMatch(/FILE|yaml/i);
    expect(await next(failedJob('submit-rejected'))).toContain('repeat your "jobward run"');
  });

  test.each([
    ['memory', { used: { memoryBytes: 3.9 * GiB } }, /3.9G of 4G[^]*jobward retry fits --memory 8G s1$/],
    ['walltime', {}, /jobward retry fits --walltime 2h s1$/],
    ['walltime', { decision: 'fail: it ran out of time at the ceiling of 1h' }, /will be refused: change the queue/],
    ['walltime', { decision: 'fail: the site allows one job no more.' }, /will not help[^]*jobward retry fits s1$/],
    ['killed', { exitCode: 137, used: { memoryBytes: GiB } }, /1G of 4G. That is a sample/],
    [
      'killed',
      { evidence: ['the node had only 2% of its memory free, so a neighbour is the likely cause'] },
      /retry.exclusive[^]*jobward retry fits s1$/,
    ],
    ['node-failure', { host: 'n7' }, /other than n7[^]*jobward retry fits s1$/],
  ])('%s with %j', async (cause, attempt, words) => expect(await next(failedJob(cause, attempt))).toMatch(words));

  test.each([
    ['unschedulable', "HTCondor: held (code 7.2): Failed to open '/a' as standard output"],
    ['unschedulable', "error reason: can't chdir to /a"],
    ['node-failure', 'squeue: launch failed requeued held'],
  ])('a hold that it has removed is not to be released: %s, %s', async (cause, line) => {
    const text = await next(failedJob(cause, { evidence: [line], schedulerId: '41' }));
    expect(text).toContain('run the job again');
    expect(text).not.toMatch(/release|qmod|41/);
  });

  test('the evidence counts when the end of the log has lost its line', async () => {
    const job = failedJob('application-error', { evidence: ['stderr: RuntimeError: CUDA out of memory.'] });
    expect(await next(job, 'cleaning up')).toContain("The GPU's memory ran out");
  });

  test('a job that paused its campaign is resumed, and one that its user cancelled gets no advice', async () => {
    expect(await next({ ...failedJob('disk-quota'), state: 'waiting', cause: undefined })).toMatch(
      /jobward resume fits$/,
    );
    const cancelled = (line) => ({ ...failedJob('cancelled', { evidence: [line] }), state: 'cancelled' });
    expect(await next(cancelled('it was cancelled on request'))).toBe('');
    expect(await next(cancelled('sacct: job 41 is CANCELLED by uid 0'))).toContain('Preemption is likely');
  });
});

test("Torque's mail of a memory limit gets no size, since the limit may be on virtual memory", () => {
  const text =
    'PBS Job Id: 7.head\nAborted by PBS Server\nJob exceeded a memory resource limit (vmem, pvmem, etc.). Job was aborted\nresources_used.mem=1048576kb';
  expect(diagnose({ text }).advice).toMatch(/^It passed one of its limits/);
});

test('does not take a signal from outside LSF for a want of memory', () => {
  const text =
    'Job <7>, User <ada>, Command <./fit>\nMon Mar  3 10:00:02: Exited by LSF signal TERM_EXTERNAL_SIGNAL. The CPU time used is 0.0 seconds;';
  expectAdvice(text, 'killed', "passed none of LSF's limits");
  expect(diagnose({ text }).advice).not.toContain('likeliest');
});
