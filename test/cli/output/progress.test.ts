import { expect, it, onTestFinished, vi } from 'vitest';
import { progressDisplay } from '../../../src/cli/output/progress.js';

function captureLog() {
  vi.stubEnv('TERM', 'dumb');
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    vi.unstubAllEnvs();
  });
  return write;
}

it('calls attention once to jobs that the scheduler refuses, whatever the reason says', async () => {
  const write = captureLog();
  const waiting = [
    { reason: 'over the limit', jobs: 1, refused: true },
    { reason: 'the scheduler refuses nothing', jobs: 1 },
  ];
  const summary = { name: 'fits', state: 'running', counts: { waiting: 2 }, waiting, attention: [] };
  const show = await progressDisplay();
  show(summary);
  show(summary);
  expect(write.mock.calls.flat()).toEqual(['fits: 2 waiting\n', 'Attention: over the limit\n']);
});

it('says once what verifying jobs wait for, and only when the wait goes on', async () => {
  const write = captureLog();
  const show = await progressDisplay();
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const explanationsAfter = (seconds, counts) => {
    vi.advanceTimersByTime(seconds * 1000);
    show({ name: 'fits', state: 'running', counts, waiting: [], attention: [] });
    return write.mock.calls.flat().filter((line) => line.includes('verify.timeout')).length;
  };
  expect(explanationsAfter(0, { verifying: 1 })).toBe(0);
  expect(explanationsAfter(10, { verifying: 0, running: 1 })).toBe(0);
  expect(explanationsAfter(10, { verifying: 1 })).toBe(0);
  expect(explanationsAfter(20, { verifying: 1 })).toBe(1);
  expect(explanationsAfter(20, { verifying: 2 })).toBe(1);
});
