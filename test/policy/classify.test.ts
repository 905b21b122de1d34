import { describe, expect, test } from 'vitest';
import { assessLiveAttempt } from '../../src/policy/live-attempts.js';
import { classify } from '../../src/policy/classify.js';
import { nextVerifyStep } from '../../src/policy/verify-step.js';

const GiB = 2 ** 30;
const size = { walltimeSeconds: 7200, memoryBytes: GiB, cpus: 1 };
const exit = (status, more = {}) => ({ status, cut: false, endedAt: 1000, ...more });
const cut = exit(0, { cut: true });
const beat = (more = {}) => ({
  beat: 9,
  nextSeconds: 30,
  idleSeconds: 0,
  quietSeconds: 0,
  cpuSeconds: 5,
  peakBytes: GiB / 4,
  ...more,
});
const said = (cause, strength, more = {}) => ({
  phase: 'ended',
  state: 'ENDED',
  clues: [{ cause, strength, text: `said ${cause}`, ...more }],
});
const seen = (evidence) => ({ claim: 'taken', run: { restarts: 0 }, clues: [], missing: [], ...evidence });
const finding = (evidence, circumstances) => classify(seen(evidence), { size, stalledSeconds: 1800, ...circumstances });

describe('a command that dies of a signal, and whose wrapper writes its exit record', () => {
  const gone = [{ cause: 'killed', strength: 'state', text: "local: the job's process is gone" }];
  test.for([
    ['before a later worker finds the wrapper gone', { exit: exit(139), clues: gone }, {}, 'application-error'],
    ['in a pack that a later worker finds gone', { exit: exit(143), clues: gone }, { packed: 2 }, 'application-error'],
    [
      'in a pack that then runs out of time',
      { exit: exit(139), scheduler: said('walltime', 'kill') },
      { packed: 2 },
      'application-error',
    ],
    [
      'in a pack that is then cancelled',
      { exit: exit(134), scheduler: said('cancelled', 'kill') },
      { packed: 2 },
      'application-error',
    ],
    [
      'in a pack that runs out of memory',
      { exit: exit(137), scheduler: said('memory', 'kill') },
      { packed: 1 },
      'memory',
    ],
    ...[143, 139, 134, 141, 255].map((status) => [
      `with status ${status}, in a pack that is later killed for memory`,
      { exit: exit(status), scheduler: said('memory', 'kill') },
      { packed: 4 },
      'application-error',
    ]),
    [
      'while the kernel kills a process of its pack for memory',
      { exit: exit(134, { oomKill: 'pack' }), scheduler: said('memory', 'kill') },
      { packed: 4 },
      'killed',
    ],
    ['alone, as its time runs out', { exit: exit(152), scheduler: said('walltime', 'state') }, {}, 'walltime'],
    ['of SIGKILL', { exit: exit(137), clues: gone }, {}, 'killed'],
  ])('%s', ([, evidence, circumstances, cause]) => {
    expect(finding(evidence, circumstances).cause).toBe(cause);
  });
});

describe('classify', () => {
  test.for([
    [
      'a finished command under a late TIMEOUT stamp',
      { exit: exit(0), scheduler: said('walltime', 'state') },
      'succeeded',
    ],
    [
      'a finished command and a later kill',
      { exit: exit(0), scheduler: said('preempted', 'kill', { at: 1005 }) },
      'succeeded',
    ],
    ['a finished command and a stray warning', { exit: exit(0), scheduler: said('memory', 'hint') }, 'succeeded'],
    [
      'exit 0 with a kill while it ran',
      { exit: exit(0), scheduler: said('walltime', 'kill', { at: 999 }) },
      'walltime',
    ],
    [
      'exit 0 with a child killed for memory',
      { exit: exit(0), scheduler: said('memory', 'kill', { at: 1005 }) },
      'memory',
    ],
    ['exit 0 from a trap', { exit: cut, scheduler: said('walltime', 'state') }, 'walltime'],
    ['exit 0 without its marker', { exit: exit(0), missing: ['marker'] }, 'unverified'],
    [
      'an ordinary failure under a late TIMEOUT stamp',
      { exit: exit(3), scheduler: said('walltime', 'state') },
      'application-error',
    ],
    [
      'an ordinary failure at its memory limit',
      { exit: exit(1), heartbeat: beat({ peakBytes: 2 * GiB }) },
      'application-error',
    ],
    ['SIGKILL well inside its limits', { exit: exit(137), heartbeat: beat() }, 'killed'],
    ['SIGKILL at its memory limit', { exit: exit(137), heartbeat: beat({ peakBytes: GiB }) }, 'memory'],
    [
      'a time kill after long idleness',
      { exit: cut, heartbeat: beat({ idleSeconds: 1800 }), scheduler: said('walltime', 'kill') },
      'hung',
    ],
    [
      'a time kill after less',
      { exit: cut, heartbeat: beat({ idleSeconds: 1700 }), scheduler: said('walltime', 'kill') },
      'walltime',
    ],
    ['a job that nobody remembers', {}, 'unverified'],
    [
      'a clean exit whose record is not visible',
      { scheduler: { phase: 'ended', state: 'DONE', exitCode: 0 } },
      'unverified',
    ],
    [
      'a failed exit whose record is not visible',
      { scheduler: { phase: 'ended', state: 'EXIT', exitCode: 1 } },
      'unknown',
    ],
    [
      'a wrapper killed after the command finished',
      { run: { finished: 0 }, scheduler: said('walltime', 'kill') },
      'unverified',
    ],
    [
      'files that cannot be read',
      { claim: 'unknown', unreadable: 'EIO', scheduler: said('killed', 'state') },
      'unverified',
    ],
    [
      'a job that ended before the wrapper started',
      { claim: 'revoked', scheduler: said('killed', 'state') },
      'node-failure',
    ],
  ])('%s', ([, evidence, cause]) => {
    expect(finding(evidence)).toMatchObject({ cause, evidence: expect.arrayContaining([expect.any(String)]) });
  });

  test('points to a neighbour when the node was short of memory', () => {
    expect(finding({ exit: exit(137), heartbeat: beat({ nodeFreePercent: 2 }) }).evidence).toEqual([
      'the command exited 137 (SIGKILL)',
      'it had used 256M of the 1G requested',
      'the node had only 2% of its memory free, so a neighbour is the likely cause',
    ]);
  });

  test("charges a pack's memory kill only to a job that the evidence points to", () => {
    const inPack = (peakBytes) =>
      finding({ exit: cut, heartbeat: beat({ peakBytes }), scheduler: said('memory', 'kill') }, { packed: 4 });
    expect(inPack(GiB)).toMatchObject({ cause: 'memory' });
    expect(inPack(GiB / 2)).toMatchObject({ cause: 'killed', collateral: true });
  });
});

describe('nextVerifyStep', () => {
  const plan = { rules: { verifyTimeoutSeconds: 600 }, poll: { minSeconds: 5, maxSeconds: 60 } };

  /** The steps and times, in seconds, until the attempt is settled or watched again. */
  function steps(evidenceAt) {
    const attempt = {};
    const taken = [];
    for (let now = 0; ;) {
      const evidence = seen(evidenceAt(now / 1000));
      const judgement = nextVerifyStep(attempt, evidence, finding(evidence), plan, now);
      taken.push(`${judgement.next} ${now / 1000}`);
      if (judgement.next === 'look') [attempt.verifying, now] = [judgement.verifying, judgement.at];
      else if (judgement.next === 'fence') attempt.fenced = true;
      else return taken;
    }
  }

  test('settles at once when the output is there', () =>
    expect(steps(() => ({ exit: exit(0) }))).toEqual(['settle 0']));

  test('backs off exponentially for output that is not, up to the timeout', () => {
    const taken = steps(() => ({ exit: exit(0), missing: ['marker'] }));
    expect(taken.slice(0, 6)).toEqual(['look 0', 'look 1', 'look 3', 'look 8', 'look 16', 'look 32']);
    expect(taken.at(-1)).toBe('settle 600');
  });

  test('fences a job on a lost node, and replaces it only once its heartbeat has stopped', () => {
    const taken = steps((now) => ({
      heartbeat: beat({ beat: Math.min(now, 300) }),
      scheduler: said('node-failure', 'state'),
    }));
    expect([taken[0], taken.at(-1)]).toEqual(['fence 0', 'settle 392']);
  });

  test('watches a job again whose heartbeat moves after all', () => {
    expect(steps((now) => ({ heartbeat: beat({ beat: now < 8 ? 1 : 2 }) })).at(-1)).toBe('wait 8');
  });
});

describe('assessLiveAttempt', () => {
  const watching = { acknowledged: true, resends: 0, poll: { minSeconds: 5, maxSeconds: 60 }, timeouts: {} };
  const view = (sight, more) =>
    assessLiveAttempt({ sameSeconds: 0, silentSeconds: 0, sinceSubmitSeconds: 0, ...sight }, { ...watching, ...more });
  const running = (heartbeat, silentSeconds = 0) => ({
    listed: { phase: 'running' },
    files: { claim: 'taken', heartbeat },
    silentSeconds,
  });
  const queued = (kind, sameSeconds) => ({
    listed: { phase: 'queued' },
    waiting: { kind, text: kind },
    sameSeconds,
    sinceSubmitSeconds: sameSeconds,
  });

  test('tells working, silent but busy, stalled and gone apart', () => {
    expect(view(running(beat()))).toMatchObject({ note: 'working' });
    expect(view(running(beat({ quietSeconds: 900 })))).toMatchObject({ note: 'silent, but busy' });
    expect(view(running(beat({ idleSeconds: 1800 })))).toMatchObject({
      note: expect.stringMatching(/^stalled/),
      alarming: true,
    });
    expect(view(running(beat(), 9000))).toMatchObject({ note: expect.stringMatching(/^gone/), alarming: true });
    expect(view(running(beat(), 9000), { timeouts: { stalledSeconds: 60 } })).toMatchObject({
      kind: 'stuck',
      verdict: { cause: 'node-failure' },
    });
  });

  test('leaves a job that waits its turn alone for ever, and one that nothing matches on an elastic cluster', () => {
    expect(view(queued('turn', 1e7)).kind).toBe('progress');
    expect(view(queued('unmatched', 1e7), { elastic: true })).toMatchObject({ kind: 'progress', alarming: true });
    expect([view(queued('unmatched', 1)).kind, view(queued('unmatched', 30)).kind]).toEqual(['progress', 'stuck']);
  });

  test('waits on an unknown state for a bounded time, then explains it', () => {
    const odd = (sameSeconds) =>
      view({ listed: { phase: 'unknown', state: 'NEW' }, files: { claim: 'none' }, sameSeconds });
    expect(odd(599).kind).toBe('progress');
    expect(odd(600)).toMatchObject({ kind: 'stuck', verdict: { evidence: [expect.stringContaining('NEW')] } });
  });
});
