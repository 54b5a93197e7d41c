"""Put the demo's phantom studies in an archive, unless it holds studies already.

Usage: send_phantoms.py DICOMWEB_URL
"""

import sys

from dicomweb_client import DICOMwebClient

from thyrad_service.demo.studies import examples

archive = DICOMwebClient(sys.argv[1])
if not archive.search_for_studies(limit=1):
    for example in examples():
        archive.store_instances(example.objects)
        print(f"Sent: {example.title}")
