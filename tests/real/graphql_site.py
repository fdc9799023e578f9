"""A GraphQL server with one mutation, and a subscription to it."""

import asyncio
import itertools

from ariadne import MutationType, SubscriptionType, make_executable_schema
from ariadne.asgi import GraphQL
from ariadne.asgi.handlers import GraphQLTransportWSHandler

SCHEMA = """
    type Post { id: ID!, text: String! }
    type Query { count: Int }
    type Mutation { post(text: String!): Post! }
    type Subscription { posted: Post! }
"""
mutation, subscription = MutationType(), SubscriptionType()
subscribers, ids = [], itertools.count(1)


@mutation.field("post")
def post(*_, text):
    made = {"id": next(ids), "text": text}
    for subscriber in subscribers:
        subscriber.put_nowait(made)
    return made


@subscription.source("posted")
async def posts(*_):
    subscribers.append(queue := asyncio.Queue())
    while True:
        yield await queue.get()


subscription.set_field("posted", lambda made, _: made)
app = GraphQL(make_executable_schema(SCHEMA, mutation, subscription), websocket_handler=GraphQLTransportWSHandler())
