import { expect, test } from 'vitest';
import { fitting } from '../../src/store/fitting.js';

test('answers are cut to a payload by their bytes, and at least one is always given', () => {
  const answers = (text) => Array.from({ length: 250 }, () => text.repeat(1500));
  expect(fitting(answers('x'))).toHaveLength(250);
  expect(fitting(answers('試'))).toHaveLength(111);
  expect(fitting(['x'.repeat(600_000), 'y'])).toHaveLength(1);
  expect(fitting([])).toEqual([]);
});
