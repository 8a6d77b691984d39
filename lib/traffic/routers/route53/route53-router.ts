import {
  type Change,
  ChangeResourceRecordSetsCommand,
  GetChangeCommand,
  GetHostedZoneCommand,
  ListResourceRecordSetsCommand,
  type ListResourceRecordSetsRequest,
  type ResourceRecordSet,
  Route53Client,
} from '@aws-sdk/client-route-53';
import type { HttpHandlerOptions } from '@smithy/types';
import { MINUTE, SECOND } from '../../../base/time.js';
import type { Route53Routing } from '../../../spec/kinds/traffic/routing.js';
import { type Notes, notesIn, textsOf } from '../notes.js';
import type { Router, RouterContext, RouteSet, Snapshot } from '../router.js';
import { ADDRESS_TYPES, arrangeRecords, plainRecordName, recordOf, routeOf, routeSetOf } from './records.js';

const ALIAS_TTL = 60 * SECOND;
// Changes are usually INSYNC within a minute.
const SURELY_IN_SYNC = 2 * MINUTE;
const MARK = /^"ekstage owner=(\S+) generation=(\d+)"$/;

const NOTE = /^"ekstage:(\S+) (\S+)"$/;

type Place = Pick<Route53Routing, 'zoneId' | 'name'>;

/**
 * Every batch also replaces this TXT record, so a stale batch fails even if the weights were changed and put back. It
 * holds the notes too.
 */
function markName(name: string): string {
  return name.startsWith('*.') ? `_ekstage-wildcard${name.slice(1)}` : `_ekstage.${name}`;
}

/** Zones are listed in the order of this key. */
function sortKey(name: string): string {
  return `${name.replace(/\.$/, '').split('.').reverse().join('.')}.`;
}

/** A listing starts at the name and runs on to the end of the zone. A wildcard may sort as `*` or as its escape. */
async function recordsAt(client: Route53Client, zoneId: string, name: string): Promise<ResourceRecordSet[]> {
  const found: ResourceRecordSet[] = [];
  let start: Partial<ListResourceRecordSetsRequest> = { StartRecordName: name };
  const last = sortKey(name.replace('*', '\\052'));
  for (;;) {
    const page = await client.send(new ListResourceRecordSetsCommand({ ...start, HostedZoneId: zoneId, MaxItems: 50 }));
    found.push(...(page.ResourceRecordSets ?? []).filter(({ Name = '' }) => plainRecordName(Name) === name));
    if (!page.IsTruncated || sortKey(page.NextRecordName ?? '') > last) return found;
    start = {
      StartRecordName: page.NextRecordName,
      StartRecordType: page.NextRecordType,
      StartRecordIdentifier: page.NextRecordIdentifier,
    };
  }
}

async function outsideZone(client: Route53Client, { zoneId, name }: Place): Promise<Snapshot['obstacle']> {
  const { HostedZone } = await client.send(new GetHostedZoneCommand({ Id: zoneId }));
  const zone = plainRecordName(HostedZone?.Name ?? '');
  if (`.${name}`.endsWith(`.${zone}`)) return undefined;
  return {
    problem: `${name} is not in the zone ${zoneId}, which is ${zone}.`,
    next: 'Correct the name or the zoneId.',
  };
}

function takenBy(name: string, records: ResourceRecordSet[], owner?: string, marked?: string): Snapshot['obstacle'] {
  if (owner !== undefined && marked !== undefined && marked !== owner) {
    const next = `Remove it there; or release it there and delete the TXT record ${markName(name)}.`;
    return { problem: `${name} belongs to another control plane, ${marked}.`, next, foreign: true };
  }
  const unweighted = records.find(({ Weight }) => Weight === undefined);
  if (!unweighted) return undefined;
  const problem = `${name} has a record of type ${unweighted.Type} that is not weighted.`;
  return {
    problem,
    next: 'Give it a weight and a set identifier, and list it among the destinations.',
    unweighted: true,
  };
}

async function read(place: Place, { access, owner }: RouterContext): Promise<Snapshot> {
  const { zoneId, name } = place;
  const client = access().client(Route53Client);
  const records = (await recordsAt(client, zoneId, name)).filter(({ Type = '' }) => ADDRESS_TYPES.includes(Type));
  const weighted = records.filter(({ Weight }) => Weight !== undefined);
  const marks = (await recordsAt(client, zoneId, markName(name))).filter(({ Type }) => Type === 'TXT');
  // A record's values come in any order.
  const values = (marks[0]?.ResourceRecords ?? []).map(({ Value = '' }) => Value);
  const [, marked, generation = 0] = values.map((value) => MARK.exec(value)).find(Boolean) ?? [];
  const notes = notesIn(Object.fromEntries(values.map((value) => NOTE.exec(value)?.slice(1) ?? [])));
  const obstacle =
    takenBy(name, records, owner, marked) ?? (records.length ? undefined : await outsideZone(client, place));

  // A DELETE must match what is there, which makes the batch a compare-and-swap.
  async function replace(
    { routes }: RouteSet,
    changed?: Notes,
    options?: HttpHandlerOptions,
  ): Promise<string | undefined> {
    const ResourceRecords = [
      `ekstage owner=${owner ?? marked} generation=${Number(generation) + 1}`,
      ...Object.entries(textsOf({ ...notes, ...changed })).map(([key, text]) => `ekstage:${key} ${text}`),
    ].map((text) => ({ Value: `"${text}"` }));
    const mark: ResourceRecordSet = { Name: markName(name), Type: 'TXT', TTL: 300, ResourceRecords };
    const created = routes.length > 0 ? [...routes.map((route) => recordOf(name, route)), mark] : [];
    const Changes = [
      ...[...weighted, ...marks].map((ResourceRecordSet): Change => ({ Action: 'DELETE', ResourceRecordSet })),
      ...created.map((ResourceRecordSet): Change => ({ Action: 'CREATE', ResourceRecordSet })),
    ];
    if (Changes.length === 0) return undefined;
    const command = new ChangeResourceRecordSetsCommand({ HostedZoneId: zoneId, ChangeBatch: { Changes } });
    return (await client.send(command, options)).ChangeInfo?.Id;
  }

  return { routeSet: routeSetOf(weighted.map(routeOf)), notes, obstacle, replace };
}

export function route53Router(config: Route53Routing): Router {
  const place = { zoneId: config.zoneId.replace('/hostedzone/', ''), name: plainRecordName(config.name) };
  return {
    key: `route53/${place.zoneId}/${place.name}`,
    label: place.name,
    knowsSidesByAddress: false,
    writesNotesApart: false,
    goneError: 'NoSuchHostedZone',
    read: (context) => read(place, context),
    arrange: (sides, base) => arrangeRecords(config, sides, base),
    async inEffect(access, { id, ageMs }) {
      if (!id) return ageMs >= SURELY_IN_SYNC;
      const { ChangeInfo } = await access()
        .client(Route53Client)
        .send(new GetChangeCommand({ Id: id }));
      return ChangeInfo?.Status === 'INSYNC';
    },
    cacheMs: ({ routes }) => Math.max(ALIAS_TTL, ...routes.map(({ details }) => Number(details?.TTL ?? 0) * SECOND)),
  };
}
