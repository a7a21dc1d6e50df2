import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

/**
 * Gives each wanted port if it is free, or else any free one. All are held until all are chosen, so that they differ.
 */
export async function freePorts(wanted: number[]): Promise<number[]> {
  const listen = async (port: number): Promise<Server> => {
    const probe = createServer().listen(port, '127.0.0.1');
    await once(probe, 'listening');
    return probe;
  };
  const probes = await Promise.all(wanted.map((port) => listen(port).catch(() => listen(0))));
  const ports = probes.map((probe) => (probe.address() as AddressInfo).port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}
