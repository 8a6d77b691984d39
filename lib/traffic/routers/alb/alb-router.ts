import {
  type Action,
  CreateRuleCommand,
  DeleteRuleCommand,
  ElasticLoadBalancingV2Client,
  ModifyRuleCommand,
  paginateDescribeRules,
  type Rule,
  type RuleCondition,
  type TargetGroupStickinessConfig,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { HttpHandlerOptions } from '@smithy/types';
import type { JsonObject } from '../../../base/json.js';
import { SECOND } from '../../../base/time.js';
import { regionOf } from '../../../ports/access.js';
import type { AlbRouting } from '../../../spec/kinds/traffic/routing.js';
import { type Notes, notesIn } from '../notes.js';
import type { Route, Router, RouterContext, RouteSet, Side, Snapshot } from '../router.js';
import { conditionsOf, normalConditions } from './conditions.js';
import { stickinessNeededBy } from './stickiness.js';
import { readNoteTags, writeNoteTags } from './tags.js';

// ModifyRule returns before the load balancer's nodes have the rule, and nothing tells when they do.
const PROPAGATION = 15 * SECOND;

// An address reserved for documentation. Unlike a header, a client cannot choose its address.
const MATCHES_NOTHING = conditionsOf({ sourceIps: ['192.0.2.255/32'] });

function routeSetOf(routes: Route[], settings: JsonObject | undefined): RouteSet {
  if (routes.length === 0) return { routes };
  // The weight of a lone group means nothing, so nothing may depend on how AWS reports it.
  if (routes.length === 1)
    return { routes: routes.map((route) => ({ ...route, weight: route.weight && 100 })), settings };
  return { routes: routes.toSorted((a, b) => (a.address < b.address ? -1 : 1)), settings };
}

const routeFor = ({ name, weight, endpoint }: Side): Route => ({ name, weight, address: endpoint.address });

async function findRule(client: ElasticLoadBalancingV2Client, config: AlbRouting): Promise<Rule | undefined> {
  for await (const { Rules = [] } of paginateDescribeRules({ client }, { ListenerArn: config.listenerArn })) {
    const rule = Rules.find(({ Priority }) => Priority === String(config.priority));
    if (rule) return rule;
  }
  return undefined;
}

function routeSetOfRule(rule: Rule | undefined, known: RouterContext['known']): RouteSet {
  const forward = rule?.Actions?.find(({ Type }) => Type === 'forward');
  const groups = forward?.ForwardConfig?.TargetGroups ?? (forward ? [{ TargetGroupArn: forward.TargetGroupArn }] : []);
  const routes = groups.map(({ TargetGroupArn: address = '', Weight: weight = 1 }): Route => {
    return { name: known.find((side) => side.address === address)?.name ?? address, weight, address };
  });
  const stickiness = forward?.ForwardConfig?.TargetGroupStickinessConfig;
  const conditions = normalConditions(rule?.Conditions ?? []);
  return routeSetOf(routes, stickiness?.Enabled ? { conditions, stickiness } : { conditions });
}

/** Actions that come before the forward, such as authentication, stay as they are. */
function actionsFor({ routes, settings }: RouteSet, live: Action[]): Action[] {
  const TargetGroups = routes.map(({ address, weight }) => ({ TargetGroupArn: address, Weight: weight }));
  const TargetGroupStickinessConfig = settings?.stickiness as TargetGroupStickinessConfig | undefined;
  const Order = live.find(({ Type }) => Type === 'forward')?.Order;
  const kept = live
    .filter(({ Type }) => Type !== 'forward')
    .map(({ AuthenticateOidcConfig: oidc, ...action }) => ({
      ...action,
      // AWS never returns the client secret.
      AuthenticateOidcConfig: oidc && { ...oidc, UseExistingClientSecret: true },
    }));
  return [...kept, { Type: 'forward', Order, ForwardConfig: { TargetGroups, TargetGroupStickinessConfig } }];
}

/** Counts the stickiness that the known groups need as the rule's, so that every write carries it. */
async function withNeededStickiness(
  client: ElasticLoadBalancingV2Client,
  routeSet: RouteSet,
  known: RouterContext['known'],
): Promise<RouteSet> {
  if (routeSet.settings?.stickiness) return routeSet;
  const stickiness = await stickinessNeededBy(
    client,
    [...routeSet.routes, ...known].flatMap(({ address }) => address ?? []),
  );
  return stickiness ? { ...routeSet, settings: { ...routeSet.settings, stickiness } } : routeSet;
}

async function read(config: AlbRouting, { access, known }: RouterContext): Promise<Snapshot> {
  const client = access(regionOf(config.listenerArn)).client(ElasticLoadBalancingV2Client);
  const rule = await findRule(client, config);
  const routeSet = await withNeededStickiness(client, routeSetOfRule(rule, known), known);
  const texts = rule?.RuleArn ? await readNoteTags(client, rule.RuleArn) : {};
  const obstacle = {
    problem: `The rule with priority ${config.priority} exists, and does not forward to target groups.`,
    next: 'Choose another priority.',
  };

  // There is no conditional write for rules: only the lock and a fresh read keep two writers apart.
  async function replace(next: RouteSet, notes: Notes = {}, options?: HttpHandlerOptions): Promise<undefined> {
    const Conditions = next.settings?.conditions as RuleCondition[];
    const Actions = actionsFor(next, rule?.Actions ?? []);
    const { listenerArn: ListenerArn, priority: Priority } = config;
    if (next.routes.length === 0) {
      if (routeSet.routes.length > 0) await client.send(new DeleteRuleCommand({ RuleArn: rule?.RuleArn }), options);
    } else if (routeSet.routes.length > 0) {
      await writeNoteTags(client, rule?.RuleArn ?? '', texts, notes, options);
      await client.send(new ModifyRuleCommand({ RuleArn: rule?.RuleArn, Conditions, Actions }), options);
    } else await client.send(new CreateRuleCommand({ ListenerArn, Priority, Conditions, Actions }), options);
  }

  return {
    routeSet,
    notes: notesIn(texts),
    obstacle: rule && routeSet.routes.length === 0 ? obstacle : undefined,
    replace,
  };
}

/** A target group's health is checked only while a rule forwards to it. */
function stage(sides: Side[], live: RouteSet): RouteSet {
  if (live.routes.length === 0)
    return routeSetOf(sides.map(routeFor), { ...live.settings, conditions: MATCHES_NOTHING });
  const added = sides.filter(({ endpoint }) => !live.routes.some(({ address }) => address === endpoint.address));
  return routeSetOf([...live.routes, ...added.map((side) => routeFor({ ...side, weight: 0 }))], live.settings);
}

/** A sticky rule sends a client to the group in its cookie whatever the weight, for as long as it names that group. */
function withoutIdle(routeSet: RouteSet): RouteSet {
  const weighted = routeSet.routes.filter(({ weight }) => weight > 0);
  return routeSet.settings?.stickiness && weighted.length > 0 ? routeSetOf(weighted, routeSet.settings) : routeSet;
}

export function albRouter(config: AlbRouting): Router {
  return {
    key: `alb/${config.listenerArn}/${config.priority}`,
    label: `rule-${config.priority}`,
    knowsSidesByAddress: true,
    writesNotesApart: true,
    goneError: 'ListenerNotFoundException',
    read: (context) => read(config, context),
    arrange: (sides, base) => routeSetOf(sides.map(routeFor), { ...base.settings, conditions: conditionsOf(config) }),
    stage,
    withoutIdle,
    inEffect: async (_access, { ageMs }) => ageMs >= PROPAGATION,
    cacheMs: () => 0,
  };
}
