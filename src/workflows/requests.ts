// The activity behind each need that a batch of jobs can share.
import type { Attempt, Job } from '../model/job.js';
import type { Plan } from '../model/plan.js';
import type { ByJob, Target, WatchedSubmission, WatchRequest } from '../protocol/activities.js';
import { activities } from './activities.js';
import type { Answers } from './needs.js';
import { attemptOf } from './steps.js';

export const batchedNeeds = ['stop', 'resize', 'look', 'check', 'collect'] as const;
export type BatchedNeed = (typeof batchedNeeds)[number];

type Services = {
  [N in BatchedNeed]: { most: number; serve: (jobs: Job[], plan: Plan) => Promise<ByJob<Answers[N]>> };
};

/** Requests stay far below Temporal's payload limit. A job that gets no answer is in the next batch. */
export const services: Services = {
  stop: {
    most: 600,
    serve: (jobs, { ref, poll }) =>
      activities(poll).jobwardStop({
        campaign: ref,
        targets: jobs.map((job) => ({ ...target(job), onlyIfQueued: attemptOf(job).stopping?.onlyIfQueued ?? false })),
      }),
  },
  resize: {
    most: 600,
    serve: (jobs, { ref, poll }) =>
      activities(poll).jobwardResize({
        campaign: ref,
        targets: jobs.map((job) => ({ ...target(job), size: (attemptOf(job).offered ?? attemptOf(job)).size })),
      }),
  },
  look: {
    most: 250,
    serve: (jobs, { ref, poll }) => activities(poll).jobwardLook({ campaign: ref, targets: jobs.map(target) }),
  },
  check: {
    most: 250,
    serve: (jobs, { ref, poll }) => activities(poll).jobwardCheck({ campaign: ref, targets: jobs.map(target) }),
  },
  collect: {
    most: 250,
    serve: (jobs, { ref, poll }) => activities(poll).jobwardCollect({ campaign: ref, targets: jobs.map(target) }),
  },
};

function target(job: Job): Target {
  const { key, token, element, schedulerId, size, submittedAt, packed, scheduler, fenced } = attemptOf(job);
  const ended = scheduler !== undefined && (!scheduler.lingers || fenced === true);
  return {
    key,
    token,
    element,
    schedulerId,
    size,
    submittedAt,
    packed: packed !== undefined,
    ended,
    continues: job.past.continues,
  };
}

export function watched(jobs: readonly Job[]): Pick<WatchRequest, 'submissions' | 'continues'> {
  const submissions = new Map<string, WatchedSubmission>();
  for (const job of jobs) {
    const { key, token, element, schedulerId, size, submittedAt, packed, stopping }: Attempt = attemptOf(job);
    const group = `${token}/${size.walltimeSeconds}/${size.memoryBytes}`;
    const submission = submissions.get(group) ?? {
      token,
      size,
      submittedAt,
      packed: packed !== undefined,
      attempts: [],
    };
    submission.attempts.push([
      key,
      job.revision,
      element,
      schedulerId ?? null,
      job.past.resends ?? 0,
      stopping ? 1 : 0,
    ]);
    submissions.set(group, submission);
  }
  const continues = Object.fromEntries(
    jobs.flatMap(({ index, past }) => (past.continues ? [[index, past.continues]] : [])),
  );
  return { submissions: [...submissions.values()], continues };
}
