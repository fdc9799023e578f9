"""Django's admin site as a WSGI application, with its database in the working folder."""

import io
import os
import re

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import path

settings.configure(
    SECRET_KEY=os.urandom(32).hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    USE_TZ=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.sqlite3"}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
site = get_wsgi_application()
urlpatterns = []


def create():
    from django.contrib import admin
    from django.contrib.auth.models import User

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("admin", password=os.environ["PASSWORD"])
    return application


def application(environ, start_response):
    """Notes each session and CSRF value that it hands out or is sent, for the test to look for."""
    body = environ["wsgi.input"].read()
    response = site({**environ, "wsgi.input": io.BytesIO(body)}, start_response)
    _note("sent-tokens.txt", *re.findall(r"csrfmiddlewaretoken=(\w+)", body.decode()))
    _note("cookies.txt", *(cookie.value for name, cookie in response.cookies.items() if name != "messages"))
    _note("form-tokens.txt", *re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', response.content.decode()))
    return response


def _note(name, *values):
    with open(name, "a") as file:
        print(*values, file=file)
