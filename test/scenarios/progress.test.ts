import { expect, it } from 'vitest';
import { MINUTE } from '../../lib/base/time.js';
import { throttled } from '../faults/injector.js';
import { argvOf, rootOf } from '../faults/requests.js';
import { applied } from '../support/sandbox.js';
import { EXTRA, GENERAL, small } from '../support/small-cluster.js';

const THREE_GROUPS = small({ cluster: { managedNodeGroups: [GENERAL, EXTRA, { ...EXTRA, name: 'third' }] } });

const recordsStart = ({ operation, input }) =>
  operation === 'PutObject' && input.Key.startsWith('progress/') && input.Body.includes('"running"');
const creates = (request) => request.service === 'program' && argvOf(request)[1] === 'create';

it('a step that has changed something is never shown as skipped, even if its build dies', async () => {
  const s = await applied(small());
  let creations = 0;
  s.world.interceptors.push(async (request, proceed) => {
    if (recordsStart(request)) await s.world.clock.sleep(MINUTE);
    const answer = proceed();
    if (creates(request) && ++creations === 2) rootOf(request).kill();
    return answer;
  });
  const { steps } = await s.apply(THREE_GROUPS);
  expect([creations, steps.map(({ status }) => status)]).toEqual([2, ['failed', 'failed']]);
});

it('a step whose start cannot be recorded does not start', async () => {
  const s = await applied(small());
  s.world.interceptors.push((request, proceed) => (recordsStart(request) ? throttled() : proceed()));
  const { status, cause } = await s.apply(THREE_GROUPS);
  expect([status, cause.message, s.requests.filter(creates)]).toEqual([
    'failed',
    expect.stringContaining('Rate exceeded'),
    [],
  ]);
});
