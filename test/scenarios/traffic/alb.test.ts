import {
  CreateRuleCommand,
  ElasticLoadBalancingV2Client,
  ModifyRuleCommand,
  ModifyTargetGroupAttributesCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../lib/base/time.js';
import { ALARM_TYPES, alarmSubject } from '../../../lib/sandbox/aws/cloudwatch/cloudwatch.js';
import { receiversAt, ruleKey } from '../../../lib/sandbox/metrics/receivers.js';
import { applied, expectRun, scenario } from '../../support/sandbox.js';
import { group, LISTENER, liveRule, rule, weightsIn } from './listener.js';
import { loseTargets, refusalOf, sharesOf, stop } from './support.js';

const atBlue = () => applied(rule({ blue: 999 }));
const elb = (s) => s.aws().client(ElasticLoadBalancingV2Client);
const liveWeights = (s) => weightsIn(liveRule(s).actions);
const writes = (s) =>
  s.requests.filter(({ operation }) => /^(Create|Modify)Rule$/.test(operation)).map(({ input }) => input);

describe('a listener rule', () => {
  it('matches nothing until its targets have been checked', async () => {
    const s = scenario();
    const run = await s.apply(rule({ blue: 1 }));
    expect([run.steps[0].id, run.status, run.shifts.length]).toEqual(['traffic/rule-30', 'succeeded', 1]);
    expect(writes(s).map(({ Conditions }) => Conditions[0].Field)).toEqual(['source-ip', 'host-header']);
  });

  it('is not left behind when its targets never get healthy', async () => {
    const s = scenario();
    const spec = rule({ blue: 1 }, undefined, { healthTimeout: '1m' });
    await s.plan(spec);
    loseTargets(s, 'blue');
    expect([(await s.apply(spec)).status, liveRule(s)]).toEqual(['failed', undefined]);
  });

  it('takes a new group in at weight 0 so that it is checked, shifts, and drops the old one', async () => {
    const s = await atBlue();
    const run = await s.apply(rule({ green: 999 }));
    expect([run.status, sharesOf(run)]).toEqual(['succeeded', [10, 100]]);
    expect(writes(s).map(({ Actions }) => weightsIn(Actions))).toEqual([
      { blue: 100, green: 0 },
      { blue: 90, green: 10 },
      { blue: 0, green: 999 },
      { green: 100 },
    ]);
    expect(
      s.requests.find(({ operation }) => operation === 'GetMetricData').input.MetricDataQueries[0].MetricStat.Metric
        .Dimensions,
    ).toEqual([
      { Name: 'LoadBalancer', Value: 'app/web/50dc6c495c0c9188' },
      { Name: 'TargetGroup', Value: 'targetgroup/green/73e2d6bc24d8a067' },
    ]);
  });

  it('treats another group under the same name as a canary, not as an edit', async () => {
    const s = await atBlue();
    const destinations = [{ name: 'blue', weight: 1, targetGroupArn: group('newer') }];
    const run = await s.apply(rule({}, undefined, { destinations }));
    expect([sharesOf(run, 'blue'), liveWeights(s)]).toEqual([[10, 100], { newer: 100 }]);
  });

  it('gets its weights and its conditions back after a bad canary', async () => {
    const s = await atBlue();
    const before = { ...structuredClone(liveRule(s)), tags: expect.any(Object) };
    const run = await s.apply(rule({ blue: 70, green: 30 }, { paths: ['/new'] }), { faults: ['bad-canary'] });
    expect([run.status, sharesOf(run), liveRule(s)]).toEqual(['rolled-back', [10, 0], before]);
  });

  it.each([
    [
      { hosts: ['b.example.com', 'a.example.com'], paths: ['/api/*'], methods: ['GET'], sourceIps: ['192.0.2.0/24'] },
      4,
    ],
    [{ headers: { 'X-One': ['b', 'a'], 'X-Two': ['c'] }, query: { v: '2', beta: 'yes' } }, 3],
  ])('takes the conditions %j with one destination, and then plans nothing', async (conditions, count) => {
    const s = await atBlue();
    expect((await s.apply(rule({ blue: 999 }, conditions))).status).toBe('succeeded');
    expect(liveRule(s).conditions).toHaveLength(count);
    expect((await s.plan(rule({ blue: 999 }, conditions))).steps).toEqual([]);
  });

  it('is found on a later page, and keeps its authentication and stickiness', async () => {
    const s = await atBlue();
    const Conditions = [{ Field: 'path-pattern', Values: ['/'] }];
    for (let Priority = 1; Priority < 30; Priority++) {
      await elb(s).send(
        new CreateRuleCommand({ ListenerArn: LISTENER, Priority, Conditions, Actions: [{ Type: 'redirect' }] }),
      );
    }
    const TargetGroupStickinessConfig = { Enabled: true, DurationSeconds: 60 };
    const Actions = [
      { Type: 'authenticate-oidc', Order: 1, AuthenticateOidcConfig: { ClientId: 'web' } },
      {
        Type: 'forward',
        Order: 2,
        ForwardConfig: { TargetGroups: [{ TargetGroupArn: group('blue') }], TargetGroupStickinessConfig },
      },
    ];
    await elb(s).send(new ModifyRuleCommand({ RuleArn: liveRule(s).arn, Actions }));
    const run = await s.apply(rule({ blue: 70, green: 30 }, undefined, { analysis: [] }));
    expect([liveWeights(s), run.warnings]).toEqual([
      { blue: 70, green: 30 },
      expect.arrayContaining([expect.stringContaining('stickiness')]),
    ]);
    expect(liveRule(s).actions).toMatchObject([
      { AuthenticateOidcConfig: { ClientId: 'web', UseExistingClientSecret: true } },
      { Order: 2, ForwardConfig: { TargetGroupStickinessConfig } },
    ]);
    expect(await refusalOf(s.plan(rule({ blue: 1 }, { priority: 7, paths: ['/'] })))).toMatch(
      /does not forward to target groups/,
    );
  });

  it('shows a change by hand as drift, and is deleted by a destroy', async () => {
    const s = await atBlue();
    await elb(s).send(
      new ModifyRuleCommand({ RuleArn: liveRule(s).arn, Conditions: [{ Field: 'path-pattern', Values: ['/'] }] }),
    );
    expect((await s.client.checkDrift(s.ref('www'))).differences).toMatchObject([{ field: 'conditions' }]);
    expect([(await s.destroy('www')).status, liveRule(s)]).toEqual(['succeeded', undefined]);
  });

  it('is put back by a function whose write landed after the run was stopped', async () => {
    const s = await atBlue();
    const run = await s.start(rule({ green: 1 }));
    s.world.interceptors.push(async ({ operation, input }, proceed) => {
      if (operation !== 'ModifyRule' || weightsIn(input.Actions).green !== 10) return proceed();
      await stop(s, run);
      await s.world.clock.sleep(MINUTE);
      return proceed();
    });
    await expectRun(s.wait(run), 'cancelled');
    await s.advance(5 * MINUTE);
    expect([writes(s).length, liveWeights(s)]).toEqual([4, { blue: 100 }]);
  });
});

describe('a rule with sticky clients', () => {
  const receivers = (s) => receiversAt(s.world, ruleKey(LISTENER, 30), s.sandbox.now());
  const stickiness = (s) => liveRule(s).actions.at(-1).ForwardConfig.TargetGroupStickinessConfig;

  async function stickyAt(weights: Record<string, number>) {
    const s = await applied(rule(weights));
    const Actions = structuredClone(liveRule(s).actions);
    Actions[0].ForwardConfig.TargetGroupStickinessConfig = { Enabled: true, DurationSeconds: 604_800 };
    await elb(s).send(new ModifyRuleCommand({ RuleArn: liveRule(s).arn, Actions }));
    return s;
  }

  async function stickTargets(s, name: string) {
    const attributes = { 'stickiness.enabled': 'true', 'stickiness.lb_cookie.duration_seconds': '300' };
    const Attributes = Object.entries(attributes).map(([Key, Value]) => ({ Key, Value }));
    await elb(s).send(new ModifyTargetGroupAttributesCommand({ TargetGroupArn: group(name), Attributes }));
  }

  it('keeps none of them on a bad canary', async () => {
    const s = await stickyAt({ blue: 100, green: 0 });
    const run = await s.apply(rule({ blue: 0, green: 100 }), { faults: ['bad-canary'] });
    expect([run.status, receivers(s)]).toEqual(['rolled-back', [group('blue')]]);
    expect((await s.plan(rule({ blue: 100, green: 0 }))).steps).toEqual([]);
  });

  it('keeps none of them on a side that the spec turns off', async () => {
    const s = await stickyAt({ blue: 100, green: 0 });
    await expectRun(s.apply(rule({ blue: 0, green: 100 })));
    expect(receivers(s)).toEqual([group('green')]);
    expect((await s.plan(rule({ blue: 0, green: 100 }))).steps).toEqual([]);
  });

  it('says that some stay on a bad canary that had a share before', async () => {
    const s = await stickyAt({ blue: 95, green: 5 });
    const run = await s.apply(rule({ blue: 50, green: 50 }), { faults: ['bad-canary'] });
    expect(run.cause.message).toMatch(/back at blue 95, green 5\. .*cookie/);
  });

  it('takes a second group beside one whose targets are sticky', async () => {
    const s = await atBlue();
    await stickTargets(s, 'blue');
    expect((await s.plan(rule({ blue: 999 }))).steps).toEqual([]);
    await expectRun(s.apply(rule({ blue: 70, green: 30 })));
    expect([liveWeights(s), stickiness(s)]).toEqual([
      { blue: 70, green: 30 },
      { Enabled: true, DurationSeconds: 300 },
    ]);
    expect((await s.plan(rule({ blue: 70, green: 30 }))).steps).toEqual([]);
  });

  it('is created over groups whose targets are sticky', async () => {
    const s = scenario();
    await s.plan(rule({ blue: 1, green: 1 }));
    await stickTargets(s, 'green');
    await expectRun(s.apply(rule({ blue: 1, green: 1 })));
    expect(stickiness(s).Enabled).toBe(true);
  });
});

it('shifts a rule that signs users in with Cognito', async () => {
  const s = await atBlue();
  const AuthenticateCognitoConfig = {
    UserPoolArn: 'arn:aws:cognito-idp:us-east-2:111122223333:userpool/us-east-2_staff',
    UserPoolClientId: 'web',
    UserPoolDomain: 'staff',
  };
  const signIn = { Type: 'authenticate-cognito', Order: 1, AuthenticateCognitoConfig };
  const Actions = [signIn, { ...liveRule(s).actions[0], Order: 2 }];
  await elb(s).send(new ModifyRuleCommand({ RuleArn: liveRule(s).arn, Actions }));
  await expectRun(s.apply(rule({ green: 1 })));
  expect(liveRule(s).actions[0]).toMatchObject(signIn);
});

it('judges a shift by alarms of every kind', async () => {
  const s = await atBlue();
  const alarms = ['MetricAlarm', 'CompositeAlarm', 'LogAlarm'];
  for (const type of alarms) s.world.slice(ALARM_TYPES)[alarmSubject('us-east-2', type)] = type;
  await expectRun(s.apply(rule({ green: 1 }, undefined, { analysis: [{ name: 'alarms', cloudwatch: { alarms } }] })));
});
