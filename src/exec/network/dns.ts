/** Answers a sandbox's look-ups of names. It gives only IPv4 addresses, and sends no question on. */

const HEADER_BYTES = 12;
const TYPES = { ipv4: 1, ipv6: 28 };
const FLAGS = { answer: 0x8180, noSuchName: 0x8183 };
/** An answer names its question by this pointer, is of the question's type and class, and is not to be cached. */
const RECORD_START = [0xc0, HEADER_BYTES, 0, TYPES.ipv4, 0, 1, 0, 0, 0, 0, 0, 4];

/** Throws if the packet is no question. */
export async function answerTo(
  packet: Buffer,
  addressOf: (name: string) => Promise<string | undefined>,
): Promise<Buffer> {
  const labels: string[] = [];
  let at = HEADER_BYTES;
  for (let length = packet.readUInt8(at); length > 0; length = packet.readUInt8(at)) {
    labels.push(packet.toString('latin1', at + 1, at + 1 + length));
    at += length + 1;
  }
  const type = packet.readUInt16BE(at + 1);
  const address = Object.values(TYPES).includes(type) ? await addressOf(labels.join('.')) : undefined;
  const record = address && type === TYPES.ipv4 ? [...RECORD_START, ...address.split('.').map(Number)] : [];
  const header = Buffer.alloc(HEADER_BYTES);
  const fields = [packet.readUInt16BE(0), address ? FLAGS.answer : FLAGS.noSuchName, 1, record.length > 0 ? 1 : 0];
  for (const [index, field] of fields.entries()) header.writeUInt16BE(field, index * 2);
  return Buffer.concat([header, packet.subarray(HEADER_BYTES, at + 5), Buffer.from(record)]);
}
