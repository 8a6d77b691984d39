import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../lib/base/time.js';
import { withLockHolder } from '../../lib/model/deployment.js';
import { publishedEvents } from '../../lib/sandbox/aws/eventbridge/eventbridge.js';
import { deadLetters } from '../../lib/sandbox/aws/sns-sqs/messages.js';
import { executionsOf } from '../../lib/sandbox/aws/step-functions/executions.js';
import { ServiceError } from '../../lib/sandbox/core/world.js';
import { FINALIZER_INTERVAL } from '../../lib/settings/timeouts.js';
import { applied, START_TIME, scenario } from '../support/sandbox.js';
import { small } from '../support/small-cluster.js';

const NAMES = ['a', 'b', 'c', 'd'];
const FIRES_AT = START_TIME + HOUR;

function site(name: string, action: string, cron = '0 10 * * *'): string {
  const destinations = ['blue', 'green'].map((side, index) => ({
    name: side,
    loadBalancerArn: `arn:aws:elasticloadbalancing:us-east-2:111122223333:loadbalancer/net/${side}/0123456789abcdef`,
    weight: index * 100,
  }));
  const route53 = { zoneId: 'Z0123456789ABCDEFGHIJ', name: `${name}.example.com` };
  return [
    { kind: 'Traffic', name, region: 'us-east-2', route53, destinations },
    { kind: 'Schedule', action, cron },
  ]
    .map((document) => JSON.stringify({ apiVersion: 'ekstage/v1', ...document }))
    .join('\n---\n');
}

const sites = (action: string) => applied(...NAMES.map((name) => site(name, action)));
const advanceTo = (s, time: number) => s.advance(time - s.sandbox.now());
const turnsIn = (s) => executionsOf(s.world).filter(({ arn }) => arn.includes(':ekstage-turn:'));

async function checkTimes(s): Promise<number[]> {
  const { items } = await s.client.listDeployments('default');
  return items.map(({ drift }) => (Date.parse(drift?.checkedAt) - FIRES_AT) / SECOND).sort((a, b) => a - b);
}

const refuseRoute53 = (s, error: ServiceError, until = Number.POSITIVE_INFINITY) =>
  s.world.interceptors.push(({ service }, proceed) =>
    service === 'Route 53' && s.sandbox.now() < until ? Promise.reject(error) : proceed(),
  );

describe('schedules on one cron line', () => {
  it('start their drift checks two seconds apart, and the first at once', async () => {
    const s = await sites('drift');
    await advanceTo(s, FIRES_AT + MINUTE);
    expect(await checkTimes(s)).toEqual([0, 2, 4, 6]);
    expect(turnsIn(s)).toHaveLength(3);
  });

  it('keep one check of a deployment waiting, however often they fire meanwhile', async () => {
    const s = await applied(site('a', 'drift', '* 10 * * *'));
    await s.world.clock.run(s.store.table.takeTurn({ pk: 'TURNS', sk: 'DRIFT' }, FIRES_AT, 330 * SECOND));
    await advanceTo(s, FIRES_AT + 340 * SECOND);
    expect([await checkTimes(s), turnsIn(s).length]).toEqual([[330], 1]);
    await s.advance(MINUTE);
    expect(await checkTimes(s)).toEqual([360]);
  });

  it('still send a check that fails in its turn to the dead-letter queue', async () => {
    const s = await sites('drift');
    refuseRoute53(s, new ServiceError('InternalFailure', 'broken', 500));
    await advanceTo(s, FIRES_AT + 10 * MINUTE);
    expect([...new Set(deadLetters(s.world).map(({ body }) => JSON.parse(body).name))].sort()).toEqual(NAMES);
  });

  it('send a check there too if Lambda never accepts it in its turn', async () => {
    const s = await sites('drift');
    s.world.interceptors.push(({ operation, caller }, proceed) =>
      operation === 'Invoke' && caller.principal.endsWith('-turn-machine')
        ? Promise.reject(new ServiceError('ServiceException', 'broken', 500))
        : proceed(),
    );
    await advanceTo(s, FIRES_AT + 2 * HOUR);
    const letters = deadLetters(s.world).map(({ body }) => JSON.parse(body));
    expect(letters).toMatchObject(Array(3).fill({ action: 'drift', error: expect.stringContaining('broken') }));
    expect(turnsIn(s).map(({ status }) => status)).toEqual(Array(3).fill('FAILED'));
  });

  it('start an apply at its time, and leave one that AWS throttles to its state machine', async () => {
    const [calm, throttled] = [await sites('apply'), await sites('apply')];
    refuseRoute53(throttled, new ServiceError('Throttling', 'Rate exceeded'), FIRES_AT + 5 * MINUTE);
    for (const [s, within] of [
      [calm, 0],
      [throttled, MINUTE],
    ] as const) {
      await advanceTo(s, FIRES_AT + 15 * MINUTE);
      for (const name of NAMES) {
        const [run] = (await s.client.listRuns(s.ref(name))).items;
        expect(run).toMatchObject({ status: 'succeeded', startedBy: 'schedule/apply' });
        expect(Date.parse(run.startedAt) - FIRES_AT).toBeLessThanOrEqual(within);
      }
      expect(deadLetters(s.world)).toEqual([]);
    }
  });
});

describe('a throttled drift check, which a state machine takes over', () => {
  const throttling = new ServiceError('Throttling', 'Rate exceeded');

  it.each([
    ['is refused', new ServiceError('AccessDenied', 'Not allowed.', 403), 'AWS refused a read'],
    ['fails', new ServiceError('InternalFailure', 'It is broken.', 500), 'It is broken.'],
    ['stays throttled', throttling, 'Rate exceeded'],
    ['succeeds', undefined, undefined],
  ])('is announced as skipped only if it comes to nothing: it %s', async (_, later, reason) => {
    const s = await applied(small({ Schedule: { action: 'drift', cron: '0 10 * * *' } }));
    const handedOver = () => executionsOf(s.world).some(({ arn }) => arn.includes(':ekstage-plan:'));
    expect(handedOver()).toBe(false);
    s.world.interceptors.push(({ service }, proceed) => {
      const error = service === 'EKS' && (handedOver() ? later : throttling);
      return error ? Promise.reject(error) : proceed();
    });
    await advanceTo(s, FIRES_AT + 30 * MINUTE);
    const skipped = publishedEvents(s.world).filter((event) => event['detail-type'] === 'Schedule Skipped');
    if (reason) {
      const detail = { name: 'small', schedule: 'drift', action: 'drift', reason: expect.stringContaining(reason) };
      expect(skipped[0].detail).toMatchObject(detail);
      expect(Date.parse(skipped[0].detail.scheduledTime)).toBe(FIRES_AT);
    } else {
      expect([handedOver(), skipped, await checkTimes(s)]).toEqual([true, [], [expect.toSatisfy((at) => at >= 0)]]);
    }
  });
});

it('carries a run over the seconds of an upgrade in which a function has new settings and old code', async () => {
  const s = scenario();
  const failed = new Map<string, number>();
  s.world.interceptors.push(async ({ operation, input }, proceed) => {
    const name = operation === 'Invoke' && /ekstage-(workflow|traffic)/.exec(input.FunctionName)?.[1];
    if (name && !failed.has(name)) failed.set(name, s.sandbox.now());
    if (!name || s.sandbox.now() >= failed.get(name) + 30 * SECOND) return proceed();
    const Payload = new TextEncoder().encode(JSON.stringify({ errorType: 'ZodError', errorMessage: 'No settings.' }));
    return { FunctionError: 'Unhandled', Payload };
  });
  expect((await s.apply(site('a', 'drift'))).status).toBe('succeeded');
  expect([...failed.keys()]).toEqual(['workflow', 'traffic']);
});

describe('the finalizer’s pass', () => {
  /** Runs that were cut short. Finishing one whose name starts with "stuck" takes a minute, and then fails. */
  async function abandoned(names: string[]) {
    const s = scenario();
    for (const name of names) {
      const ref = { target: 'default', name };
      const started = { startedAt: '2027-01-04T08:00:00Z', startedBy: 'someone', specKey: '', requestHash: '' };
      const run = await s.store.createRun({
        ...ref,
        ...started,
        runId: '1',
        fence: 1,
        operation: 'release',
        status: 'running',
      });
      await s.store.updateDeployment(ref, () =>
        withLockHolder({ ...ref, region: 'us-east-2', fence: 1, exists: true }, run),
      );
    }
    const tried = new Set<string>();
    s.world.interceptors.push(async ({ operation, input }, proceed) => {
      if (operation === 'DescribeExecution') return { status: 'ABORTED' };
      const [stuck] = (operation === 'Query' && /stuck-\d+/.exec(JSON.stringify(input))) || [];
      if (!stuck) return proceed();
      tried.add(stuck);
      await s.world.clock.sleep(MINUTE);
      throw new ServiceError('AccessDeniedException', 'It stays stuck.');
    });
    return { s, tried };
  }
  const stuck = (count: number) => Array.from({ length: count }, (_, index) => `stuck-${index}`);

  it('frees a deployment that is listed after runs which take all of its time', async () => {
    const { s } = await abandoned([...stuck(8), 'web']);
    await s.advance(FINALIZER_INTERVAL + SECOND);
    expect((await s.store.getDeployment(s.ref('web'))).lockedBy).toBeUndefined();
  });

  it('comes to every run when there are more than one pass has time for', async () => {
    const { s, tried } = await abandoned(stuck(105));
    await s.advance(FINALIZER_INTERVAL + 4 * MINUTE);
    expect(tried.size).toBe(100);
    await s.advance(FINALIZER_INTERVAL);
    expect(tried.size).toBe(105);
  });
});
