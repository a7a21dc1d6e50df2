import { crc32, deflateSync } from 'node:zlib';

/** A real PNG of one shade of grey. */
export function png(width = 4, height = 3, shade = 0) {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type: string, ...data: Buffer[]) => {
    const body = Buffer.concat([Buffer.from(type), ...data]);
    return Buffer.concat([number(body.length - 4), body, number(crc32(body))]);
  };
  const row = Buffer.alloc(width + 1, shade).fill(0, 0, 1);
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', number(width), number(height), Buffer.from([8, 0, 0, 0, 0])),
    chunk('IDAT', deflateSync(Buffer.concat(Array(height).fill(row)))),
    chunk('IEND'),
  ]);
}

export const urlOf = (bytes: Buffer) => `data:image/png;base64,${bytes.toString('base64')}`;
