"""A FastAPI app with constrained models. It judges generated requests by rules that klaus did not write."""

import datetime
import enum
import socket
import threading
import uuid
from contextlib import contextmanager
from decimal import Decimal
from ipaddress import IPv4Address
from typing import Annotated, Literal, Optional, Union

import uvicorn
from fastapi import Body, Cookie, Depends, FastAPI, File, Form, Header, Path, Query, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse
from fastapi.security import APIKeyHeader, HTTPBasic, HTTPBearer
from pydantic import UUID4, BaseModel, ConfigDict, Field, HttpUrl


class Size(str, enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Card(BaseModel):
    kind: Literal["card"]
    number: str = Field(pattern=r"^(4|5[1-5])\d{14,15}$")


class Transfer(BaseModel):
    kind: Literal["transfer"] = "transfer"
    iban: str = Field(pattern=r"^[A-Z]{2}\d{2}[A-Z0-9]+$", min_length=15, max_length=34)


class Category(BaseModel):
    name: str = Field(min_length=2, max_length=3)
    parent: Optional["Category"]


class Product(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: UUID4
    sku: str = Field(pattern=r"^[A-Z]{3}-\d{4}$")
    price: Decimal = Field(gt=0, max_digits=6, decimal_places=2)
    share: float = Field(gt=0, lt=1)
    pack: int = Field(gt=10, multiple_of=6)
    debt: int = Field(lt=-5)
    size: Size
    labels: set[Annotated[str, Field(min_length=1)]] = Field(min_length=3)
    position: tuple[int, str]
    stock: dict[str, Annotated[int, Field(ge=1)]] = Field(min_length=2)
    category: Category
    page: HttpUrl
    added: datetime.datetime
    expires: datetime.date
    lead_time: datetime.timedelta
    scanner: IPv4Address


class Order(BaseModel):
    products: list[Product] = Field(min_length=1)
    payment: Union[Transfer, Card] = Field(discriminator="kind")


class Receipt(BaseModel):
    total: int = Field(ge=0)


def make_app(*, broken=False):
    app = FastAPI()

    @app.post("/products", status_code=201, tags=["catalogue"])
    def add_product(product: Product) -> Product:
        return product

    @app.get("/products/latest", status_code=302, response_class=RedirectResponse)
    def latest() -> RedirectResponse:
        return RedirectResponse("/receipts/100", status_code=302)

    @app.get("/products")
    def search(
        text: Annotated[str, Query(min_length=12)],
        sizes: Annotated[list[Size], Query(min_length=2)],
        since: datetime.date,
        x_request_id: Annotated[uuid.UUID, Header()],
        region: Annotated[str, Cookie(pattern="^eu-[0-9]$")],
        limit: Annotated[int, Query(ge=1, le=50)] = 20,
        cursor: Optional[str] = None,
    ) -> list[Product]:
        return []

    @app.delete("/products/{product_id}", status_code=204, dependencies=[Depends(HTTPBearer())])
    def remove(product_id: uuid.UUID) -> None:
        return None

    @app.put("/orders/{size}", dependencies=[Depends(APIKeyHeader(name="X-Shop-Key"))])
    def order(size: Size, order: Order) -> Receipt:
        return Receipt(total=len(order.products))

    @app.get("/receipts/{number}")
    def receipt(number: Annotated[int, Path(ge=100, le=999)]) -> Receipt:
        return JSONResponse({"total": "free"}) if broken else Receipt(total=number)

    @app.post("/login", dependencies=[Depends(HTTPBasic())], response_class=PlainTextResponse)
    def login(user: Annotated[str, Form()], pin: Annotated[int, Form(ge=1000)]) -> str:
        return user

    @app.post("/photos")
    def upload(photo: UploadFile, extras: Annotated[list[UploadFile], File()], title: Annotated[str, Form()]) -> int:
        return photo.size

    @app.patch("/motto")
    def motto(text: Annotated[str, Body(min_length=3)]) -> str:
        return text

    return app


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
