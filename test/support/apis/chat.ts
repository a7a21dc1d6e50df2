import { type Dialect, imageUrl, type Json, must } from './dialect.js';

export const chat = (): Dialect => ({
  path: '/chat/completions',
  read({ messages, tools, tool_choice }) {
    const flat = ({ content, ...message }: Json) => {
      if (!Array.isArray(content)) return { ...message, content };
      const images = content.flatMap((part) => (part.type === 'image_url' ? [imageUrl(part.image_url.url)] : []));
      must(
        message.role === 'user' || images.length === 0,
        "Image URLs are only allowed for messages with role 'user'.",
      );
      return { ...message, content: content.map(({ text = '' }) => text).join(''), images };
    };
    return { messages: messages.map(flat), tools, tool_choice };
  },
  reply(_body, send) {
    const delta = (delta: object, finish_reason: string | null = null) =>
      send({ choices: [{ index: 0, delta, finish_reason }] });
    return {
      text: (content) => delta({ content }),
      // The same ids in every turn, as some servers send.
      call: (index, name, args) =>
        delta({ tool_calls: [{ index, id: `call_${index}`, type: 'function', function: { name, arguments: args } }] }),
      end(finish, usage) {
        delta({}, finish);
        if (usage) send({ choices: [], usage });
        send('[DONE]');
      },
    };
  },
  error: (_status, body) => body,
});
