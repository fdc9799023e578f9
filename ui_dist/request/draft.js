// What has been typed on the Request screen, and how it becomes the `request` of a flow.

import { get, send } from "../core/api.js";
import { containerIn, fromMembers, isContainer, members, toJson, toText } from "../core/json.js";
import { perTab } from "../core/storage.js";

const SHARE_MS = 150;
const BLANK_REQUEST = {
  method: "GET",
  url: "",
  query: [],
  headers: [],
  bodyKind: "text",
  body: "",
  form: [],
  files: [],
  bodyFile: "",
  graphql: "",
  variables: "",
  authKind: "",
  token: "",
  username: "",
  password: "",
  followRedirects: false,
  // What a pasted command had that the screen has no field for.
  rest: {},
};
// Checks and captures are kept as JSON text, in which their numbers stay as they came.
const BLANK = { ...BLANK_REQUEST, needs: "", checks: [], captures: [], answer: null };

/** Each tab has its own. A new tab starts from the latest, which the server holds in memory as it may have credentials. */
export async function openDraft(signal) {
  const draft = Object.assign(new EventTarget(), { fields: { ...BLANK, ...(perTab.get("draft") ?? (await get("request/draft", {}, signal))) } });
  let sharing;
  draft.change = (fields) => {
    perTab.set("draft", Object.assign(draft.fields, fields));
    clearTimeout(sharing);
    sharing = setTimeout(() => send("PUT", "request/draft", draft.fields).catch(() => {}), SHARE_MS);
    draft.dispatchEvent(new Event("change"));
  };
  return draft;
}

export const looksLikeJson = (text) => Boolean(containerIn(text.replace(/\{\{.*?\}\}/g, "0")));

export function requestOf(fields) {
  const { method, url, query, headers, followRedirects, rest } = fields;
  const body = BODIES[fields.bodyKind](fields);
  const isUntypedJson = body.body && looksLikeJson(body.body) && !headers.some(([name]) => name.toLowerCase() === "content-type");
  const allHeaders = isUntypedJson ? [...headers, ["Content-Type", "application/json"]] : headers;
  return {
    method,
    url: url.trim(),
    ...(query.length > 0 && { query: byName(query) }),
    ...(allHeaders.length > 0 && { headers: joinedHeaders(allHeaders) }),
    ...body,
    ...rest,
    ...authOf(fields),
    ...(followRedirects && { followRedirects }),
  };
}

const BODIES = {
  // As text, so that the bytes go out as they were typed.
  text: ({ body }) => (body ? { body } : {}),
  form: ({ form }) => ({ form: byName(form) }),
  multipart: ({ form, files }) => ({ multipart: byName([...form, ...files]) }),
  file: ({ bodyFile }) => ({ bodyFile }),
  graphql({ graphql, variables }) {
    if (variables.trim() && !containerIn(variables)) throw new Error("The GraphQL variables are not a JSON object. Put a {{variable}} in quotes.");
    return { graphql: { query: graphql, variables: containerIn(variables) } };
  },
};

function authOf({ authKind, token, username, password }) {
  if (!authKind) return {};
  return { auth: { [authKind]: authKind === "bearer" ? token : { username, password } } };
}

function byName(pairs) {
  const groups = [...Map.groupBy(pairs, ([name]) => name)];
  return fromMembers(groups.map(([name, own]) => [name, own.length > 1 ? own.map(([, value]) => value) : own[0][1]]));
}

function joinedHeaders(pairs) {
  const groups = [...Map.groupBy(pairs, ([name]) => name.toLowerCase())];
  return fromMembers(groups.map(([name, own]) => [own[0][0], own.map(([, value]) => value).join(name === "cookie" ? "; " : ", ")]));
}

/** The other way round, for a request that the curl importer gave. */
export function fieldsOf({ method = "GET", url, query, headers = {}, body, form, multipart, bodyFile, graphql, followRedirects, ...rest }) {
  const pairs = (object = {}) => members(object).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const texts = (object) => pairs(object).filter(([, value]) => value !== null && !isContainer(value)).map(([name, value]) => [name, toText(value)]);
  const [authKind, login] = members(rest.auth ?? {}).find(([kind]) => ["bearer", "basic", "digest"].includes(kind)) ?? [""];
  if (authKind) delete rest.auth;
  const bodyKind = Object.entries({ form, multipart, file: bodyFile, graphql }).find(([, given]) => given)?.[0] ?? "text";
  return {
    ...BLANK_REQUEST,
    ...{ method, url, query: texts(query), headers: texts(headers), bodyKind, authKind, followRedirects: Boolean(followRedirects) },
    rest: JSON.parse(toJson(rest)),
    ...(authKind === "bearer" ? { token: login } : login),
    body: body === undefined ? "" : toText(body),
    form: texts(form ?? multipart),
    files: pairs(multipart).filter(([, part]) => isContainer(part)),
    bodyFile: bodyFile ?? "",
    graphql: graphql?.query ?? "",
    variables: toJson(graphql?.variables, 2) ?? "",
  };
}
