/** Parses just enough of a Makefile to tell what a target runs. */

export interface Makefile {
  /** The rules by target. The first is the default. */
  rules: Map<string, { needs: string[]; recipe: string[] }>;
  variables: Map<string, string>;
  includes: string[];
  /** The lines that affect every recipe, such as `SHELL =` or `.IGNORE`. */
  directives: string[];
}

const ASSIGNMENT = /^(?:(?:export|override) +)*([\w.-]+) *(?::{0,3}|[?+!])= *(.*)$/;
const DIRECTIVE =
  /^(\.(IGNORE|ONESHELL|SHELLFLAGS|DEFAULT(_GOAL)?|RECIPEPREFIX)\b|((export|override) +)*(SHELL|(GNU)?MAKEFLAGS|PATH)\b|export |if(n?eq|n?def)\b|%:)/;
const REFERENCE = /\$[({]([\w.-]+)(?::[^)}]*)?[)}]/g;

export function parseMakefile(text: string): Makefile {
  const makefile: Makefile = { rules: new Map(), variables: new Map(), includes: [], directives: [] };
  let targets: string[] = [];
  for (const whole of text.replace(/\\\n\s*/g, ' ').split('\n')) {
    const line = whole.replace(/(^|\s)#.*/, '').trim();
    const assigned = ASSIGNMENT.exec(line);
    const rule = /^([^:=]+)::?([^;]*)(?:;(.*))?$/.exec(line);
    if (whole.startsWith('\t')) {
      if (line) for (const target of targets) makefile.rules.get(target)?.recipe.push(line);
      continue;
    }
    if (DIRECTIVE.test(line)) makefile.directives.push(line);
    if (/^[-s]?include /.test(line)) makefile.includes.push(...line.split(/\s+/).slice(1));
    else if (assigned?.[1])
      makefile.variables.set(assigned[1], `${makefile.variables.get(assigned[1]) ?? ''} ${assigned[2]}`.trim());
    else if (rule?.[1]) {
      targets = rule[1].trim().split(/\s+/);
      for (const target of targets) {
        const { needs = [], recipe = [] } = makefile.rules.get(target) ?? {};
        makefile.rules.set(target, {
          needs: [...needs, ...(rule[2]?.match(/\S+/g) ?? [])],
          recipe: [...recipe, ...(rule[3] ? [rule[3].trim()] : [])],
        });
      }
    }
  }
  return makefile;
}

/** Expands the variables in a text, and adds their names to `used`. */
export function expanded(text: string, files: Makefile[], used: Set<string>, depth = 0): string {
  return text.slice(0, 10_000).replace(REFERENCE, (_whole, name: string) => {
    used.add(name);
    const value = files.flatMap(({ variables }) => variables.get(name) ?? []).join(' ');
    return name === 'MAKE' ? 'make' : depth < 3 ? expanded(value, files, used, depth + 1) : '';
  });
}
