"""Blank PDFs, in base64."""

import base64
import io

from pypdf import PdfWriter


def pdf_of(pages):
    writer, saved = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(612, 792)
    writer.write(saved)
    return base64.b64encode(saved.getvalue()).decode()
