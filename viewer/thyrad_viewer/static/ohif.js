// The OHIF extension. It loads into the stock viewer, 3.13, with no rebuild: see docs/viewer.md.

import { SidePanel } from "./ohif/side-panel.js";
import { libraries } from "./ohif/viewports.js";

const PANEL = "thyrad.panelModule.nodules";

let sidePanel = null; // lives as long as the mode, so that switching tabs loses nothing
let redrawing = null;

/** OHIF shares its React with no outside module, so this is what React 18's createElement would give. */
function reactElement(type, props, ref) {
  return { $$typeof: Symbol.for("react.element"), type, key: null, ref, props, _owner: null };
}

/**
 * On a busy machine, OHIF's SR viewport learns which outlines to draw after it has drawn, and stays bare
 * until it is next touched. No event marks that moment.
 */
function redrawReports(extensionManager) {
  const { ToolGroupManager, utilities } = libraries(extensionManager).cornerstoneTools;
  const viewportIds = ToolGroupManager.getToolGroup("SRToolGroup")?.getViewportIds() ?? [];
  utilities.triggerAnnotationRenderForViewportIds(viewportIds);
}

const extension = {
  id: "thyrad",

  getPanelModule(managers) {
    const mount = (container) => {
      if (!container) return;
      sidePanel ??= new SidePanel(managers, managers.appConfig.thyrad);
      container.append(sidePanel.element);
    };
    const component = () => reactElement("div", { style: { flex: 1, minHeight: 0 } }, mount);
    return [
      { name: "nodules", iconName: "tab-patient-info", iconLabel: "thyrad", label: "thyrad", component },
    ];
  },

  onModeEnter({ extensionManager }) {
    clearInterval(redrawing);
    redrawing = setInterval(redrawReports, 500, extensionManager);
  },

  onModeExit() {
    clearInterval(redrawing);
    sidePanel?.close();
    sidePanel = null;
  },
};

export default extension;

/** An OHIF configuration with the extension added, and its panel open in the Basic Viewer. */
export function withThyrad(config) {
  const props = {
    rightPanels: { $unshift: [PANEL] },
    rightPanelClosed: { $set: false },
    rightPanelInitialExpandedWidth: { $set: 400 },
  };
  return {
    ...config,
    extensions: [...(config.extensions ?? []), extension],
    modesConfiguration: {
      ...config.modesConfiguration,
      "@ohif/mode-longitudinal": {
        ...config.modesConfiguration?.["@ohif/mode-longitudinal"],
        routes: { 0: { layoutInstance: { props } } },
      },
    },
  };
}
