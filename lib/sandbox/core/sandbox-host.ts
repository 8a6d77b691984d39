import { type Aws, type ClientClass, type Cloud, type Role, stsRegionFor } from '../../ports/aws.js';
import type { Clock } from '../../ports/clock.js';
import type { Fetch, Host, Telemetry } from '../../ports/host.js';
import type { Caller } from './caller.js';
import { credentialsOf } from './credentials.js';
import { type Send, sdkClient, withRetries } from './sdk-client.js';
import { forever, type World } from './world.js';

function connectAs(world: World, region: string, identify: () => Caller | Promise<Caller>): Aws {
  const send: Send = async (service, operation, input, options) => {
    const caller = await identify();
    return withRetries(world, () => world.call(caller, service, operation, input), options);
  };
  const clients = new Map<unknown, unknown>();
  return {
    region,
    client<Client>(type: ClientClass<Client>): Client {
      if (!clients.has(type)) clients.set(type, sdkClient(type, region, send));
      return clients.get(type) as Client;
    },
    credentials: async () => credentialsOf((await identify()).principal),
  };
}

export async function assumeRole(world: World, caller: Caller, role: Role, stsRegion = caller.region): Promise<Caller> {
  const input = { RoleArn: role.arn, ExternalId: role.externalId, RoleSessionName: 'ekstage' };
  await withRetries(world, () => world.call({ ...caller, region: stsRegion }, 'STS', 'AssumeRole', input));
  return { ...caller, principal: role.arn };
}

export function sandboxCloud(world: World, caller: Caller): Cloud {
  const connections = new Map<string, Aws>();
  return {
    connect({ region = caller.region, role } = {}) {
      const key = `${region} ${role?.arn}`;
      let identity: Caller | undefined = role ? undefined : { ...caller, region };
      const identify = async (): Promise<Caller> => {
        identity ??= await assumeRole(world, { ...caller, region }, role as Role, stsRegionFor(caller.region, region));
        return identity;
      };
      const aws = connections.get(key) ?? connectAs(world, region, identify);
      connections.set(key, aws);
      return aws;
    },
  };
}

function sandboxFetch(world: World, caller?: Caller): Fetch {
  return async (url, init = {}) => {
    if (caller?.process?.dead) return forever();
    const request = {
      url: new URL(url),
      method: init.method ?? 'GET',
      headers: new Headers(init.headers),
      body: String(init.body ?? ''),
      network: caller?.network,
    };
    for (const site of world.standIns.flatMap((standIn) => standIn.sites ?? [])) {
      const response = site(request, world);
      if (response) return response;
    }
    throw new TypeError(`fetch failed: the sandbox has no stand-in for ${request.url.host}`);
  };
}

/** A process that dies in its sleep never wakes. */
function clockOf(world: World, { process }: Caller): Clock {
  return {
    now: () => world.clock.now(),
    sleep: (ms) => world.clock.sleep(ms).then(() => (process?.dead ? forever() : undefined)),
  };
}

const SILENT: Telemetry = { log: () => undefined, count: () => undefined };

/** What one process (a function's invocation, a build, a test) sees of the world. */
export function sandboxHost(world: World, caller: Caller, telemetry = SILENT): Host {
  return {
    clock: clockOf(world, caller),
    cloud: sandboxCloud(world, caller),
    fetch: sandboxFetch(world, caller),
    random: () => world.random(),
    telemetry,
  };
}
