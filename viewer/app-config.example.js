// An app-config.js for OHIF 3.13 with thyrad's panel. Set these two addresses, as a reader's browser sees them.
const THYRAD = "http://localhost:8080";
const DICOMWEB = "/dicom-web";

window.config = async () => {
  const config = {
    routerBasename: null,
    extensions: [],
    modes: [],
    showStudyList: true,
    showWarningMessageForCrossOrigin: false,
    measurementTrackingMode: "simplified", // no question after each outline drawn
    customizationService: [{ "ohif.tours": { $set: [] } }], // the first-run tour would cover the panel
    defaultDataSourceName: "pacs",
    dataSources: [
      {
        namespace: "@ohif/extension-default.dataSourcesModule.dicomweb",
        sourceName: "pacs",
        configuration: {
          name: "pacs",
          qidoRoot: DICOMWEB,
          wadoRoot: DICOMWEB,
          qidoSupportsIncludeField: true,
          imageRendering: "wadors",
          thumbnailRendering: "wadors",
          enableStudyLazyLoad: true,
          supportsWildcard: true,
          omitQuotationForMultipartRequest: true,
          bulkDataURI: { enabled: true },
        },
      },
    ],
  };

  // The viewer must open whether or not thyrad is there.
  try {
    const tooLate = new Promise((_, reject) => setTimeout(reject, 10_000, new Error("no answer")));
    const { withThyrad } = await Promise.race([import(`${THYRAD}/viewer/ohif.js`), tooLate]);
    return withThyrad(config);
  } catch (error) {
    console.warn("thyrad's panel is left out:", error);
    return config;
  }
};
