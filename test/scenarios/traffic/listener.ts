import { elbState } from '../../../lib/sandbox/aws/elb/state.js';
import { check, elbArn, www } from './support.js';

export const LISTENER = elbArn('listener/app/web/50dc6c495c0c9188/f2f7dc8efc522ab2');
export const group = (name: string) => elbArn(`targetgroup/${name}/73e2d6bc24d8a067`);

export function rule(
  weights: Record<string, number>,
  conditions: object = { hosts: ['www.example.com'] },
  changes = {},
) {
  const dimensions = { LoadBalancer: '${{ canary.loadBalancer }}', TargetGroup: '${{ canary.targetGroup }}' };
  return www({
    route53: undefined,
    alb: { listenerArn: LISTENER, priority: 30, ...conditions },
    destinations: Object.entries(weights).map(([name, weight]) => ({ name, weight, targetGroupArn: group(name) })),
    steps: [10],
    interval: '0s',
    drain: '0s',
    analysis: check({ cloudwatch: { namespace: 'AWS/ApplicationELB', metric: 'TargetResponseTime', dimensions } }),
    ...changes,
  });
}

export const liveRule = (s) => Object.values(elbState(s.world).rules).find(({ priority }) => priority === 30);

export const weightsIn = (actions) =>
  Object.fromEntries(
    actions.at(-1).ForwardConfig.TargetGroups.map((each) => [each.TargetGroupArn.split('/')[1], each.Weight]),
  );
