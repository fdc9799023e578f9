// Web storage that falls back to memory where the browser refuses it or it is full.

function store(area) {
  const memory = new Map();
  return {
    get(key) {
      try {
        return memory.get(key) ?? JSON.parse(globalThis[area].getItem(`klaus.${key}`));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        globalThis[area].setItem(`klaus.${key}`, JSON.stringify(value));
        memory.delete(key);
      } catch {
        memory.set(key, value);
      }
    },
  };
}

export const lasting = store("localStorage");
export const perTab = store("sessionStorage");
