// Finding a device, however its name or id is spelled.

/** Without case, accents, and what people put between an id's bytes. */
export function squeezed(text) {
  return text.normalize("NFKD").toLowerCase().replace(/\b0x|^\s*eui-|[\p{M}\s:.,_{}[\]-]/gu, "");
}

/** Gives a test of squeezed texts. An EUI may also be typed with its last byte first, or in base64. */
export function matcher(typed) {
  const spellings = [squeezed(typed)];
  if (/^[0-9a-f]{16}$/.test(spellings[0])) spellings.push(spellings[0].match(/../g).reverse().join(""));
  if (/^[A-Za-z0-9+/]{11}=$/.test(typed.trim())) {
    spellings.push([...atob(typed.trim())].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(""));
  }
  return (...texts) => texts.some((text) => spellings.some((spelling) => text.includes(spelling)));
}
